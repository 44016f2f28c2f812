from pyimos_bridge.state.trace_directories import claim_experiment_directory


def test_each_execution_of_experiment_gets_separate_directory(tmp_path):
    claims = [(1, "a"), (2, "a"), (1, "b"), (1, "a"), (3, "a"), (2, "b")]
    directory_names = [
        claim_experiment_directory(tmp_path, "../my e", run_number, process_token).name
        for run_number, process_token in claims
    ]
    assert directory_names == ["my-e", "my-e", "my-e-2", "my-e-3", "my-e-3", "my-e-2"]
