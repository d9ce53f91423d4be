"""What keeps a page from some of its readers: axe's findings, sideways scrolling, and a focus that is not seen."""

from tests.support.browser import DESKTOP, PHONE
from tests.support.requirements import require_tool

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
# A theme changes only colours.
COLOUR_RULES = ["color-contrast", "link-in-text-block"]

# Any breach of WCAG, and the serious ones among axe's own advice.
_VIOLATIONS = """async ([context, rules]) => {
    const options = { preload: false, resultTypes: ["violations"], ...(rules && { runOnly: rules }) };
    return (await axe.run(context, options)).violations
        .filter(({ impact, tags }) => ["serious", "critical"].includes(impact) || !tags.includes("best-practice"))
        .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}"""
_UNSEEN_FOCUS = """(within) =>
    [...document.querySelectorAll(`:is(${within}) :is(a, button, input, select, textarea, summary)`)]
    .filter((control) => {
        control.focus({ preventScroll: true });
        if (control !== document.activeElement) return false;
        document.getAnimations().filter((it) => it instanceof CSSTransition).forEach((it) => it.finish());
        const label = control.closest("label");
        if (label && getComputedStyle(label).outlineStyle !== "none") return false;  // It shows the focus instead.
        return !control.checkVisibility({ opacityProperty: true }) || !control.getBoundingClientRect().width;
    })
    .map((control) => `unseen with the focus: ${control.outerHTML}`)"""


class Audit:
    def __init__(self, page, without=None):
        self._page = page
        self._excluded = [without] if without else []
        page.evaluate(require_tool("mcp/node_modules/axe-core/axe.min.js", "mcp-tools").read_text())

    def faults(self, within="html"):
        """At both widths, in light and in dark. It leaves the page at a phone's width."""
        page, context, found = self._page, {"include": [within], "exclude": self._excluded}, []
        page.keyboard.press("Shift")  # From here on, a focus is shown as the keyboard's.
        for size in DESKTOP, PHONE:
            page.set_viewport_size(size)
            for theme, rules in ("light", None), ("dark", COLOUR_RULES):
                page.emulate_media(color_scheme=theme, reduced_motion="reduce")
                faults = page.evaluate(_VIOLATIONS, [context, rules])
                found += [f"{size['width']} px, {theme}: {it}" for it in faults]
            found += [f"{size['width']} px: {it}" for it in page.evaluate(_UNSEEN_FOCUS, within)]
            if excess := page.evaluate(OVERFLOW):
                found.append(f"{size['width']} px: too wide by {excess} px")
        return found
