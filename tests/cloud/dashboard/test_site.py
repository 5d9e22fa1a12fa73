import re

from rotorwatch_cloud.dashboard.site import STATIC


def test_the_page_and_its_files_need_no_token_and_allow_only_their_own_scripts(lite):
    client = lite.client()
    for path in ("/", "/static/index.html", "/static/main.js", "/plotly/plotly.min.js"):
        response = client.get(f"http://testserver{path}").raise_for_status()
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'; script-src 'self';" in policy and "unsafe" not in policy
        unchanged = {"If-None-Match": response.headers["etag"]}
        assert client.get(f"http://testserver{path}", headers=unchanged).status_code == 304


def test_no_module_turns_text_into_markup():
    modules = list(STATIC.rglob("*.js"))
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser|srcdoc")
    assert modules and [module.name for module in modules if sinks.search(module.read_text())] == []
