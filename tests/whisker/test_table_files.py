import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from pyimos import InputError
from pyimos.whisker.recordings import FULL_SIGNAL_OPTIONS, load_recordings

SAMPLES = (np.random.default_rng(0).normal(size=(200, 3)) + np.array([0, 1, 50])).round(3)
TIMES = np.arange(200) / 500
CHANNELS = dict(zip("xyz", SAMPLES.T, strict=True))
TABLE = pd.DataFrame({"time": TIMES, **CHANNELS})
DATES = pd.Timestamp("2024-05-01") + pd.to_timedelta(TIMES, "s")


def load_signal(signal, rate=None, columns=()):
    (recording,) = load_recordings(signal, rate, FULL_SIGNAL_OPTIONS._replace(columns=columns))
    return np.concatenate(list(recording.iterate_channel_blocks())), recording.rate


def write_file(path, content):
    if isinstance(content, str):
        path.write_bytes(content.encode())
    elif path.suffix == ".mat":
        savemat(path, content)
    elif path.suffix == ".npz":
        np.savez(path, **content)
    else:
        np.save(path, content)
    return path


def format_csv(table=TABLE, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n"} | options)


VALID_FILES = {
    "plain.csv": (format_csv(), None),
    "own-rate-wins.csv": (format_csv(), 100),
    "german.csv": ("\ufeff" + format_csv(sep=";", decimal=",", lineterminator="\r\n"), None),
    "tabs.tsv": (format_csv(sep="\t"), None),
    "spaces.csv": (format_csv(sep=" "), None),
    "metadata.csv": ("Logger 2\nGain,10\n\n" + format_csv(), None),
    "units.csv": (
        "time,x,y,z\nms,N,N,N\n" + format_csv(TABLE.assign(time=TIMES * 1000), header=False),
        None,
    ),
    "milliseconds.csv": (format_csv(pd.DataFrame({"Time (ms)": TIMES * 1000, **CHANNELS})), None),
    "dates.csv": (format_csv(TABLE.assign(time=DATES)), None),
    "pause.csv": (format_csv(TABLE.assign(time=TIMES + 9 * (TIMES > 0.1))), None),
    "labels.csv": (format_csv(TABLE.assign(label=3, note="oak"), index=True), None),
    "no-time.csv": (format_csv(TABLE.drop(columns="time")), 500),
    "no-header.csv": (format_csv(header=False), 500),
    "columns.npy": (SAMPLES, 500),
    "rows.npy": (SAMPLES.T, 500),
    "archive.npz": ({"data": SAMPLES, "rate": 500}, None),
    "matrix.mat": ({"force": SAMPLES, "Fs": 500, "name": "oak", "speed": 3}, None),
    "vectors.mat": ({"t": TIMES, **CHANNELS}, None),
    "struct.mat": ({"trial": {"force": SAMPLES, "sample_rate": 500}}, None),
}
INVALID_FILES = {
    "no-time.csv": (format_csv(TABLE.drop(columns="time")), "no sample rate"),
    "no-rate.npy": (SAMPLES, "no sample rate"),
    "unit.csv": (format_csv(TABLE.assign(time=TIMES * 1000)), "advances by 2 .* unknown unit"),
    "restart.csv": (format_csv(TABLE.assign(time=TIMES % 0.2)), "must have increasing"),
    "gap.csv": (format_csv(TABLE.assign(x=TABLE["x"].mask(TIMES == 0.01))), "in sample 6"),
    "text.csv": (format_csv() + "0.4,error,1,1\n", "Column 'x' .* 'error'"),
    "first-row.csv": (format_csv(TABLE.assign(x=TABLE["x"].mask(TIMES == 0))), "in sample 1"),
    "thousands.csv": (format_csv(TABLE.assign(z="1.200,5"), sep=";", decimal=","), "'1.200,5'"),
    "ragged.csv": (format_csv() + "0.4,1,1,1,1,1\n", "unequal length"),
    "comma.csv": (format_csv(TABLE[["z"]], sep=";", decimal=","), "fewer names"),
    "header.csv": ("time,x\n", "no rows of numbers"),
    "empty.csv": ("", "is empty"),
    "two.mat": ({"force": SAMPLES, "torque": SAMPLES, "fs": 500}, r"force \(200, 3\), torque"),
    "stack.npy": (np.zeros((4, 50, 3)), "own file"),
    "pickle.npy": (np.array([{}, {}]), "numeric arrays"),
    "text.mat": ("not MATLAB", "corrupt"),
}


@pytest.mark.parametrize("name", VALID_FILES)
def test_table_gives_samples_and_rate(name, tmp_path):
    content, given_rate = VALID_FILES[name]
    samples, rate = load_signal(write_file(tmp_path / name, content), given_rate)
    assert rate == 500
    np.testing.assert_allclose(samples, SAMPLES, rtol=1e-6)


@pytest.mark.parametrize("name", INVALID_FILES)
def test_ambiguous_table_error_names_file_and_cause(name, tmp_path):
    content, message = INVALID_FILES[name]
    with pytest.raises(InputError, match=message) as error:
        load_signal(write_file(tmp_path / name, content))
    assert name in str(error.value)


def test_columns_select_by_name_or_number(tmp_path):
    by_name, _ = load_signal(TABLE, columns=("z", "x"))
    by_number, _ = load_signal(write_file(tmp_path / "a.npy", SAMPLES), 500, ("3", "1"))
    np.testing.assert_allclose([by_name, by_number], [SAMPLES[:, [2, 0]]] * 2, rtol=1e-6)
    with pytest.raises(InputError, match="no numeric column 'w'"):
        load_signal(TABLE, columns=("w",))


def test_constant_column_cannot_reveal_label():
    assert not load_signal(TABLE.assign(grit=80))[0][:, 3].any()


@pytest.mark.parametrize("name", ["plain.csv", "columns.npy", "archive.npz", "struct.mat"])
@settings(max_examples=25)
@given(fraction=st.floats(0, 1))
def test_truncated_table_gives_prefix_or_input_error(name, fraction, tmp_path):
    path = write_file(tmp_path / name, VALID_FILES[name][0])
    path.write_bytes(path.read_bytes()[: int(fraction * path.stat().st_size)])
    try:
        samples, _ = load_signal(path, 500)
        np.testing.assert_allclose(samples[:-1], SAMPLES[: len(samples) - 1], rtol=1e-6)
    except InputError as error:
        assert name in str(error)
