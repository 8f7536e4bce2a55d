from cohort_audit.contracts.declarations.settings import ModelSettings


def test_a_key_of_catboost_is_never_ignored():
    assert ModelSettings(depth=6).estimator == "catboost"
    assert ModelSettings(seed=1).estimator == "ensemble"
    assert ModelSettings(**ModelSettings().model_dump()).estimator == "ensemble"
