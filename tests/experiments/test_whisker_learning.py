import numpy as np

from pyimos import WhiskerCode
from pyimos.experiments.whisker_learning import study_code, summarize_study


def test_study_of_white_noise_reports_no_learning():
    study = study_code(np.random.default_rng(0).standard_normal(80_000), 4000, code=WhiskerCode(4))
    (training,), (held_out,) = study.training, study.held_out
    assert (training.start, training.stop, held_out.start) == (0, 60_000, 60_000)
    assert "little was learned" in summarize_study(study)
