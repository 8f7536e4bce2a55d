import re


def test_explain_names_only_the_fits_behind_a_figure(project, capsys):
    project.study("A").study("B").study("C")
    project.append("audit.toml", 'model = { estimator = "logistic" }')
    assert project.cli("run", "--only", "loso,baselines", "--quick", "--jobs", 1) == 0

    def explained(key):
        capsys.readouterr()
        assert project.cli("explain", key) == 0
        printed = capsys.readouterr().out
        trained = printed.partition("Trained on")[2].partition("Scored")[0]
        return re.search(r"Fits \((\d+)", printed)[1], re.findall(r"(\w): 12 samples", trained)

    assert explained("loso/A/auc") == explained("baselines/A/auc/loso: depth") == ("1", ["B", "C"])
    assert explained("loso/A/matrix_auc/C") == ("1", ["C"])
    assert explained("loso/macro/auc") == ("3", ["A", "B", "C"])
