"""The read-only reporters, in a real NetLogo."""


def test_monitors_describe_learner_after_400_steps(model):
    def report_of_turtle(reporter):
        return model.report(f"[ {reporter} ] of turtle 0")

    model.command("setup 1 repeat 400 [ go ]")
    assert report_of_turtle("imos:age") == 400
    assert 0.3 < report_of_turtle("imos:recent-satisfaction 200") <= 1
    assert report_of_turtle("imos:satisfaction = imos:recent-satisfaction 10000")
    assert report_of_turtle("member? list action imos:expected imos:intention")
    weights = [row[2] for row in report_of_turtle("imos:strongest-schemas 1e6")]
    assert weights == sorted(weights, reverse=True)
    assert len(weights) == report_of_turtle("imos:schema-count") > 0
    assert report_of_turtle("imos:has-learner?") is True
    assert model.report("imos:has-learner?") is False
