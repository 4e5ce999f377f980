"""The readers' benchmarks run, tiny."""

from click.testing import CliRunner

from benchmarks import embeddings, text_parsing


def run(benchmark, folder, arguments):
    arguments = [*arguments.split(), "--repeats", "1", "--folder", str(folder)]
    result = CliRunner().invoke(benchmark.main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert not list(folder.iterdir())
    return result.output


def test_text_parsing(tmp_path):
    assert run(text_parsing, tmp_path, "--rows 2000").count("| yes |") == len(text_parsing.CASES)


def test_embeddings(tmp_path):
    output = run(embeddings, tmp_path, "--vectors 100 --reference-vectors 100 --width 16")
    assert "Same H: yes" in output
    assert "times the bare product" in output
