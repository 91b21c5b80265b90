import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures

from weakly import WeaklyError
from weakly.playground import serve

START = [13, 22, 25, 33, 35, 44]


@pytest.fixture(scope="module")
def address():
    code = "from weakly.playground import serve; serve(open_browser=False)"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGTERM)


def reference_h(known, rho, l2):
    grid = [(x, y) for y in np.linspace(1, -1, 6) for x in np.linspace(-1, 1, 10)]
    X, s = PolynomialFeatures(3).fit_transform(grid), np.isin(np.arange(60), known)
    model = LogisticRegression(C=1 / (l2 * 60), fit_intercept=False, tol=1e-10)
    return model.fit(X, s, np.where(s, rho, 1 - rho)).predict_proba(X)[:, 1]


def settled(page):
    page.wait_for_selector("main[aria-busy=false]")
    return page


def shown_h(page):
    titles = settled(page).eval_on_selector_all("#points button", "all => all.map(b => b.title)")
    return [float(title.removeprefix("h = ")) for title in titles]


def test_clicks_and_sliders_refit_the_real_model(page, address):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address)
    assert shown_h(page) == pytest.approx(reference_h(START, 0.9, 1e-3), abs=2e-3)
    outline = page.get_attribute("#outline", "d")

    page.get_by_label("Row 1, column 8").click()
    page.fill("#rho", "0.8")
    page.fill("#l2", "-2")
    expected = reference_h([*START, 7], 0.8, 1e-2)
    assert shown_h(page) == pytest.approx(expected, abs=2e-3)
    assert page.locator("#points .found").count() == (np.delete(expected, [*START, 7]) > 0.5).sum()
    assert page.get_attribute("#outline", "d") != outline
    assert all(url.startswith(address) for url in requests)
    assert not errors


def test_the_buttons(page, address):
    page.goto(address)
    page.get_by_label("Row 3, column 4").click()
    page.click("#auto")
    assert settled(page).inner_text("#rho-value") == f"{1 - 7 / 60:.3f}"

    page.click("#cv")
    rho, l2 = (float(settled(page).inner_text(name)) for name in ("#rho-value", "#l2-value"))
    assert rho != round(1 - 7 / 60, 3)
    assert shown_h(page) == pytest.approx(reference_h([*START, 23], rho, l2), abs=5e-3)

    page.click("#clear")
    assert "Click a point" in settled(page).inner_text("#status")
    page.get_by_label("Row 1, column 2").click()
    page.click("#cv")
    assert "needs three" in settled(page).inner_text("#status")
    assert shown_h(page) == pytest.approx(reference_h([1], rho, l2), abs=5e-3)
    assert page.is_visible("#field")


@contextmanager
def delayed(page):
    """No reply arrives until the block ends. Gives the answers, which fill in after it."""
    held, answers = [], []

    def note(route):
        response = route.fetch()
        answers.append(response.json())
        route.fulfill(response=response)

    settled(page).route("**/fit", note)
    page.route("**/fit", lambda route: held.append(route), times=1)
    with page.expect_request("**/fit"):
        yield answers
    while not held:
        page.wait_for_timeout(10)
    note(held[0])
    settled(page)


def settings(page):
    return float(page.input_value("#rho")), 10 ** float(page.input_value("#l2"))


def test_a_click_during_cross_validation_keeps_its_result(page, address):
    page.goto(address)
    with delayed(page) as answers:
        page.click("#cv")
        assert "Cross-validating" in page.inner_text("#status")
        page.get_by_label("Row 1, column 8").click()
    chosen = answers[0]["rho"], answers[0]["l2"]
    assert chosen != (0.9, 1e-3)
    assert shown_h(page) == pytest.approx(reference_h([*START, 7], *chosen), abs=5e-3)


@pytest.mark.parametrize(
    ("actions", "rho", "l2"),
    [
        ("cv l2", "searched", "moved"),
        ("cv rho", "moved", "searched"),
        ("auto l2", "auto", "moved"),
        ("auto rho", "moved", "start"),
        ("cv auto", "auto", "searched"),
        ("cv l2 cv", "searched", "searched"),
        ("rho l2 cv", "searched", "searched"),
        ("l2 cv rho", "moved", "searched"),  # moved before the search has begun
        ("rho cv l2", "searched", "moved"),
    ],
)
def test_a_slider_ends_where_the_last_action_on_it_put_it(page, address, actions, rho, l2):
    request = {"known": START, "rho": "cv", "l2": 1}
    searched = httpx.post(address + "fit", json=request, trust_env=False, timeout=60).json()
    rhos = {"start": 0.3, "moved": 0.65, "auto": 0.9, "searched": searched["rho"]}
    l2s = {"start": 10**-3.5, "moved": 10**-2.5, "searched": searched["l2"]}
    page.goto(address)
    page.fill("#rho", "0.3")
    page.fill("#l2", "-3.5")
    with delayed(page):
        for action in actions.split():
            if value := {"rho": "0.65", "l2": "-2.5"}.get(action):
                page.fill(f"#{action}", value)
            else:
                page.click(f"#{action}")
    assert settings(page) == pytest.approx((rhos[rho], l2s[l2]))
    assert page.inner_text("#rho-value") == f"{rhos[rho]:.3f}"
    assert shown_h(page) == pytest.approx(reference_h(START, rhos[rho], l2s[l2]), abs=5e-3)


def test_a_slow_fit_says_so_and_does_not_undo_clear(page, address):
    page.goto(address)
    with delayed(page):
        page.get_by_label("Row 1, column 8").click()
        page.get_by_text("Fitting…").wait_for()
        page.click("#clear")
    assert "Click a point" in page.inner_text("#status")
    assert page.locator("#field:visible, #points .found, #points .known").count() == 0


def test_arrow_keys_move_among_the_points(page, address):
    page.goto(address)
    settled(page)
    for key in ("Tab", "ArrowLeft", "ArrowUp", "ArrowDown", "ArrowRight", "ArrowRight", "Space"):
        page.keyboard.press(key)
    place, h = settled(page).inner_text("#reading").split(": h = ")
    assert place == "Row 2, column 3"
    assert float(h) == pytest.approx(reference_h([*START, 12], 0.9, 1e-3)[12], abs=2e-3)
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.id") == "rho"


def test_the_page_fits_a_phone(page, address):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(address)
    assert settled(page).evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#points button").first.bounding_box()["width"] > 30


@pytest.mark.parametrize(
    "body",
    [
        "not JSON",
        "[]",
        '{"known": [60], "rho": 0.5, "l2": 1}',
        '{"known": [1], "rho": 1.5, "l2": 1}',
        '{"known": [1], "rho": 0.5, "l2": NaN}',
    ],
)
def test_bad_requests_get_a_message(address, body):
    response = httpx.post(address + "fit", content=body, trust_env=False)
    assert response.status_code == 400
    assert response.json()["error"]


def test_other_host_names_are_refused(address):
    assert httpx.get(address, trust_env=False).status_code == 200
    assert httpx.get(address, headers={"Host": "other.test"}, trust_env=False).status_code == 400


def test_a_port_in_use_is_a_clear_error():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(WeaklyError, match="port"):
        serve(taken.getsockname()[1], open_browser=False)
