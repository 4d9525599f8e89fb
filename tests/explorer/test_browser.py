import math
import os
import re
import shutil

import mpmath
import pytest

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
if not os.environ.get("SYMZ_REQUIRE_BROWSER"):
    pytest.importorskip("playwright", reason="the browser tests need playwright")
    if BROWSER is None:
        pytest.skip("the browser tests need Chromium on the PATH", allow_module_level=True)

from playwright.sync_api import expect, sync_playwright  # noqa: E402

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    assert BROWSER, "SYMZ_REQUIRE_BROWSER is set, but Chromium is not on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=["--disable-background-networking"])


@pytest.fixture
def page(browser, server):
    """A page that must raise no error, open no dialog and ask no other server."""
    with browser.new_context(base_url=server.address, permissions=["clipboard-read", "clipboard-write"]) as context:
        made, faults = context.new_page(), []
        made.on("pageerror", faults.append)
        made.on("dialog", faults.append)
        made.on("request", lambda request: request.url.startswith(server.address) or faults.append(request.url))
        yield made
        assert not faults


def shows(page, selector, *words):
    for each in words:
        expect(page.locator(selector)).to_contain_text(each)


def bars(page, chances):
    expect(page.locator(".reading")).to_have_text([f"{chance:.3f}" for chance in chances])


def test_type_pick_a_domain_and_reload(page):
    page.goto("")
    shows(page, "#verdict", "exists iff")
    page.get_by_label("Potential").fill("")
    page.get_by_label("Potential").press_sequentially("c x^2")
    page.get_by_label("Assuming").fill("c > 0")
    shows(page, "#verdict", "diverges")
    page.get_by_role("button", name="[0, 1]", exact=True).click()
    page.get_by_role("spinbutton", name="c").fill("6")
    shows(page, "#status", "≈2")
    expect(page).to_have_url(re.compile("at.c=6"))
    page.reload()
    shows(page, "#status", "≈2")
    expect(page.get_by_label("Over", exact=True)).to_have_value("x in [0, 1]")


def test_dragging_past_the_boundary_shows_the_tails_and_asks_nothing(page):
    page.goto("#lesson=square&view=0")
    shows(page, "#status", f"{math.sqrt(math.pi):.4f}")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    box = page.get_by_role("slider", name="beta").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 5, box["y"] + box["height"] / 2, steps=8)
    page.mouse.up()
    shows(page, "#status", "diverges here")
    shows(page, "#why", "tail")
    expect(page.locator(".fault")).to_have_count(2)
    assert any("/draw/" in url for url in asked) and not any(url.endswith("/ask") for url in asked)


def test_one_potential_three_domains_by_keyboard(page):
    page.goto("")
    page.get_by_role("button", name="One potential, three domains").press("Enter")
    bars(page, [1 / (1 + math.exp(-b)) for b in (0.8, 0.2, -0.5)])
    page.get_by_role("slider", name="b[1]").press("End")
    bars(page, [1 / (1 + math.exp(-b)) for b in (3, 0.2, -0.5)])
    page.get_by_role("button", name="onehot(n)").press("Enter")
    bars(page, [math.exp(b) / sum(map(math.exp, (3, 0.2, -0.5))) for b in (3, 0.2, -0.5)])
    shows(page, "#about", "compete")
    page.get_by_role("button", name="R^n", exact=True).press("Enter")
    shows(page, "#verdict", "diverges")


def test_the_map_moves_both_sliders(page):
    page.goto("#lesson=improper-posterior&view=0")
    shows(page, "#status", "diverges here")
    page.locator("#map canvas").click()
    shows(page, "#status", "exists here")
    assert float(page.get_by_role("spinbutton", name="m").input_value()) == pytest.approx(4, abs=0.15)


def test_a_value_without_a_closed_form_follows(page):
    page.goto("#potential=exp(-a x^4 - x - atan(x^3))&over=x in R")
    z = mpmath.quad(lambda x: mpmath.exp(-(x**4) - x - mpmath.atan(x**3)), [-4, 0, 4])
    shows(page, "#status", mpmath.nstr(z, 5))


def test_a_node_lights_its_factors(page):
    page.goto("#lesson=six-nodes&view=0")
    expect(page.locator("#factors li")).to_have_count(5)
    for node, count in (("b", 3), ("f", 1), ("f", 0)):
        page.get_by_role("button", name=node, exact=True).click()
        expect(page.locator("#factors li.lit")).to_have_count(count)


def test_a_mistake_is_shown_in_place_and_markup_stays_text(page):
    page.goto("")
    page.get_by_label("Potential").fill("exp(-ax^2)")
    expect(page.locator("#mistake mark")).to_have_text("ax")
    expect(page.get_by_label("Potential")).to_have_attribute("aria-invalid", "true")
    markup = "<img src=x onerror=alert(1)>"
    page.get_by_label("Potential").fill(f"x + {markup}")
    shows(page, "#mistake", markup)
    page.get_by_label("Potential").fill(f'exp(-"{markup}" x^2)')
    expect(page.get_by_role("slider", name=markup)).to_be_visible()
    expect(page.locator("#mistake")).to_be_hidden()
    assert page.locator("main img").count() == 0


def test_copies(page, tmp_path, monkeypatch, capsys):
    page.goto("#potential=exp(-r x)&over=x>0&at.r=2")
    shows(page, "#status", "≈0.5")
    page.get_by_role("button", name="Copy LaTeX").click()
    assert r"Z = \frac{1}{r}" in page.evaluate("navigator.clipboard.readText()")
    page.get_by_role("button", name="Copy Python").click()
    script = page.evaluate("navigator.clipboard.readText()")
    monkeypatch.chdir(tmp_path)
    exec(script, {})
    assert '{"r": 2}' in script and "Z = 1/r" in capsys.readouterr().out and (tmp_path / "density.png").exists()


def test_a_narrow_screen_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("#lesson=ising-chain&view=0")
    expect(page.locator(".reading")).to_have_count(8)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
