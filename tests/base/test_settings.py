import pytest

from ctxmode.base.errors import BadInput
from ctxmode.base.project import find_project, home
from ctxmode.base.settings import Settings, load_settings


@pytest.fixture
def repository(project, monkeypatch):
    monkeypatch.delenv("CTXMODE_PROJECT")
    (project / ".git").mkdir()
    (project / "src" / "deep").mkdir(parents=True)
    return project


def test_a_subfolder_belongs_to_its_repository(repository, monkeypatch):
    top = find_project()
    monkeypatch.chdir(repository / "src" / "deep")
    assert find_project() == top
    assert top.root == repository


def test_a_workspace_inside_a_repository_runs_there_and_shares_the_store(repository):
    inner = find_project(repository / "src")
    assert inner.root == repository / "src"
    assert inner.data_folder == find_project().data_folder


def test_the_variable_beats_the_host_and_the_host_beats_the_directory(repository, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(repository / "src"))
    assert find_project().root == repository / "src"
    monkeypatch.setenv("CTXMODE_PROJECT", str(tmp_path))
    assert find_project(repository).root == tmp_path.resolve()


def test_two_projects_with_one_name_have_separate_stores_outside_both(repository, tmp_path):
    twin = tmp_path / "elsewhere" / repository.name
    twin.mkdir(parents=True)
    folders = {find_project(repository).data_folder, find_project(twin).data_folder}
    assert len(folders) == 2
    assert all(folder.is_relative_to(home()) for folder in folders)


def test_a_project_that_does_not_exist_is_named(monkeypatch):
    monkeypatch.setenv("CTXMODE_PROJECT", "nowhere")
    with pytest.raises(BadInput, match="CTXMODE_PROJECT is nowhere"):
        find_project()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_project_file_overlays_the_users(write, encoding):
    write(home() / "config.toml", "host_cap = 5")
    assert load_settings(find_project()).host_cap == 5
    write(".ctxmode.toml", "host_cap = 7\r\n".encode(encoding))
    assert load_settings(find_project()).host_cap == 7


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("colour = 1", "unknown setting colour"),
        ("[a]\nb = 1", "unknown setting a.b"),
        ("host_cap = 'big'", "host_cap is 'big'"),
        ("host_cap = true", "host_cap is True"),
        ("toolsets = ['x']", "toolsets is ['x']"),
        ("host_cap =", "was ignored"),
    ],
)
def test_a_bad_setting_is_reported_by_name_and_ignored(write, text, named):
    write(".ctxmode.toml", text)
    settings = load_settings(find_project())
    assert named in settings.problems[0]
    assert (settings.host_cap, settings.toolsets) == (None, Settings().toolsets)
