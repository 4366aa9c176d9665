import pytest
from cli.user import SEED, lines, model, parsed

from taxostream.errors import InputError
from taxostream_services.settings import load_settings

SECRET = "s3cr3t-word"


@pytest.fixture
def toml(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return (tmp_path / "taxostream.toml").write_text


def test_flags_beat_variables_which_beat_the_file(toml, monkeypatch):
    toml('top = 1\npartitions = 1\nprefix = "file."\n[kafka]\nsecurity_protocol = "SASL_SSL"')
    monkeypatch.setenv("TAXOSTREAM_TOP", "2")
    monkeypatch.setenv("TAXOSTREAM_PARTITIONS", "2")
    monkeypatch.setenv("TAXOSTREAM_KAFKA__SASL_PLAIN_PASSWORD", "1234")
    monkeypatch.setenv("TAXOSTREAM_CONSOLE_SERVICE_PORT", "80")
    settings = load_settings(top=3, partitions=None)
    assert (settings.top, settings.partitions, settings.prefix) == (3, 2, "file.")
    with settings.open_bus() as bus:
        assert bus.options.kafka == {"security_protocol": "SASL_SSL", "sasl_plain_password": "1234"}


def test_a_flag_of_the_command_wins(user):
    user.settings["bus"] = "not a url"
    user.run("tail", "pages", code=2)
    assert "taxostream init" in user.run("tail", "pages", "--bus", "", code=1).stderr


@pytest.mark.parametrize(
    ("text", "variables", "message"),
    [
        ("min_confidance = 1", {}, 'taxostream.toml: .* did you mean "min_confidence"'),
        ("", {"TAXOSTREAM_REGISTY": SECRET}, 'did you mean "TAXOSTREAM_REGISTRY"'),
        ("", {"TAXOSTREAM_TOP": SECRET}, "TAXOSTREAM_TOP: it should be a valid integer"),
        ("", {"TAXOSTREAM_KAFKA": SECRET}, "TAXOSTREAM_KAFKA"),
        ("min_confidence = 2", {}, "taxostream.toml, min_confidence"),
        (f"registry = {SECRET}", {}, "not valid TOML.*line 1"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not(toml, monkeypatch, text, variables, message):
    toml(text)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message) as caught:
        load_settings()
    assert SECRET not in str(caught.value)


def test_settings_do_not_show_secrets(toml):
    toml(f'registry = "rediss://:{SECRET}@redis"\n[kafka]\nsasl_plain_password = "{SECRET}"')
    settings = load_settings()
    assert SECRET not in f"{settings} {settings!r} {settings.model_dump_json()}"


def test_classify_answers_as_the_service_would(user):
    saved = user.file("m.model", model().to_bytes())
    user.file("taxostream.toml", "top = 1\nexplain = true")
    user.settings["top"] = 2

    def answer(*flags):
        (result,) = parsed(user.run("classify", saved, *flags, input=lines(SEED[:1])).stdout)
        return len(result["alternatives"]), "route" in result

    assert answer() == (2, True)
    assert answer("--top", 3, "--no-explain") == (3, False)
