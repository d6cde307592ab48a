import socket

import pytest

from ctxmode.web import download

PARAGRAPH = "<p>" + "Plain words about nothing much. " * 60 + "</p>"
PAGE = f"""<html><head><title>Widget docs</title><script>var tracker</script></head><body>
<nav><a href="/pricing">Pricing</a></nav><main><h1>Widget</h1>{PARAGRAPH}
<h2>Install</h2><pre><code class="language-sh">pip install my_widget &amp;&amp; echo *done*</code></pre>{PARAGRAPH}
<h2>Limits</h2><p>The upload limit is 2<sup>31</sup> bytes. See <a href="../faq">the FAQ</a>.</p>{PARAGRAPH}
</main><footer>Copyright</footer></body></html>"""


def test_a_page_gives_its_outline_and_is_stored_as_markdown(ctx, site):
    text = ctx.fetch_and_index(url=site.add("/docs/widget", PAGE))
    assert text.startswith("p1 ") and "## Install\n" in text and "Plain words" not in text
    page = ctx.get(handle="p1", budget=100_000)
    assert "```sh" in page and "pip install my_widget && echo *done*" in page
    assert f"2<sup>31</sup> bytes. See [the FAQ]({site.url('/faq')})" in page
    assert not any(word in page for word in ("tracker", "Pricing", "Copyright"))


def test_queries_give_matches_and_the_page_stays_searchable(ctx, site):
    text = ctx.fetch_and_index(url=site.add("/", PAGE), queries="upload limit")
    assert text.startswith("p1 ") and "The upload limit is" in text
    assert "my_widget" in ctx.search(queries="pip install")


def test_the_second_fetch_makes_no_request_until_told_or_stale(ctx, site):
    url = site.add("/", PAGE)
    ctx.fetch_and_index(url=url)
    assert "cached" in ctx.fetch_and_index(url=f"{url}#install") and len(site.requests) == 1
    ctx.fetch_and_index(url=url, force=True)
    ctx.fetch_and_index(url=url, ttl=0)
    assert len(site.requests) == 3
    with ctx.stores.sources.db.write() as connection:
        connection.execute("UPDATE sources SET created_at = created_at - 24 * 3600")
    site.add("/", "<p>Rewritten upload</p>")
    assert "Rewritten" in ctx.fetch_and_index(url=url)
    assert "limit" not in ctx.search(queries="upload")


def test_one_bad_url_does_not_fail_the_rest_and_is_not_cached(ctx, site):
    requests = [{"url": site.url("/late")}, {"url": site.add("/", PAGE), "source": "widget"}]
    text = ctx.fetch_and_index(requests=requests)
    assert text.startswith("p1 ") and "/late: HTTP 404" in text
    site.add("/late", "<p>Here now</p>")
    assert "Here now" in ctx.fetch_and_index(requests=requests)
    assert "upload limit" in ctx.search(queries="upload", source="widget")


def test_redirects_are_followed_within_reason(ctx, site):
    site.add("/new", "<p>Moved here</p>")
    assert "Moved here" in ctx.fetch_and_index(url=site.add("/old", "", status=301, Location="/new"))
    assert "redirects" in ctx.error("fetch_and_index", url=site.add("/loop", "", status=302, Location="/loop"))


@pytest.mark.parametrize(("charset", "word"), [("gbk", "数据库"), ("shift_jis", "日本語"), ("windows-1252", "“café”")])
def test_a_charset_that_is_only_in_meta_is_honoured(ctx, site, charset, word):
    url = site.add("/", f'<meta charset="{charset}"><p>{word}</p>'.encode(charset), "text/html")
    assert word in ctx.fetch_and_index(url=url)


def test_text_that_is_not_html_is_kept_as_it_came(ctx, site):
    assert ctx.fetch_and_index(url=site.add("/", '{"a": "<b>_x_</b>"}', "application/json")).endswith(
        '{"a": "<b>_x_</b>"}'
    )


def test_deep_nesting_keeps_the_words(ctx, site):
    assert "at the bottom" in ctx.fetch_and_index(url=site.add("/", "<div>" * 2000 + "at the bottom"))


@pytest.mark.parametrize("budget", [200, 300, 600])
@pytest.mark.parametrize("queries", [None, ["upload"]])
def test_many_pages_keep_to_the_budget(ctx, site, budget, queries):
    text = ctx.fetch_and_index(requests=[site.add(f"/{n}", PAGE) for n in range(3)], budget=budget, queries=queries)
    assert len(text.encode()) <= budget and all(f"p{n} " in text for n in (1, 2, 3))
    assert ("upload limit" in text) == bool(queries)


def test_what_cannot_be_fetched_says_why(ctx, site, monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 1000)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        causes = {
            "file:///a.txt": "only http",
            f"http://127.0.0.1:{closed.getsockname()[1]}/": "refused",
            site.add("/logo", bytes(range(256)), "image/png"): "image/png content is not text",
            site.add("/app", "<script>render()</script>"): "no text",
            site.add("/big", PAGE): "over the limit",
        }
        for url, cause in causes.items():
            assert cause in ctx.error("fetch_and_index", url=url)
