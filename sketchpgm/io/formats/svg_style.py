"""The CSS cascade of an SVG document, for the properties that decide what is visible."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

import cssselect2
import svgelements
import tinycss2

from sketchpgm._utils.limits import MAX_CELLS, check_limit

type Style = dict[str, str]

_INHERITED_PROPERTIES = frozenset(
    {"color", "fill", "fill-opacity", "fill-rule", "stroke", "stroke-opacity", "stroke-width"}
    | {"visibility", "font-size", "text-anchor", "dominant-baseline"}
)
_PROPERTIES = _INHERITED_PROPERTIES | {
    *("display", "opacity", "transform", "transform-origin", "transform-box"),
    *("background", "background-color", "mix-blend-mode", "comp-op"),
}


class StyleSheet:
    """The rules in the `<style>` elements under `root`. No external sheet is loaded."""

    def __init__(self, root: Element) -> None:
        matcher, selector_count = cssselect2.Matcher(), 0
        text = "".join(element.text or "" for element in root.iter("style"))
        for rule in tinycss2.parse_stylesheet(text):
            if rule.type == "qualified-rule":
                try:
                    selectors = cssselect2.compile_selector_list(rule.prelude)
                except cssselect2.SelectorError:
                    continue
                for selector in selectors:
                    matcher.add_selector(
                        selector, _parse_declarations(tinycss2.serialize(rule.content))
                    )
                selector_count += len(selectors)
        self._rules_by_element: dict[Element, list[tuple[Style, Style]]] = {}
        if selector_count:
            element_count = sum(1 for _ in root.iter())
            check_limit(
                selector_count * element_count, MAX_CELLS, "SVG elements times CSS selectors"
            )
            for item in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
                rules = [rule for _, _, pseudo, rule in matcher.match(item) if not pseudo]
                self._rules_by_element[item.etree_element] = rules

    def compute_style(self, element: Element, parent_style: Style) -> Style:
        """Return the properties of `element`. Its `opacity` includes that of its ancestors."""
        style = {key: value for key, value in parent_style.items() if key in _INHERITED_PROPERTIES}
        rules = [
            *self._rules_by_element.get(element, ()),
            _parse_declarations(element.get("style", "")),
        ]
        attributes = {key: value.strip() for key, value in element.items() if key in _PROPERTIES}
        for declarations in (
            attributes,
            *(rule[0] for rule in rules),
            *(rule[1] for rule in rules),
        ):
            style |= {key: value for key, value in declarations.items() if value != "inherit"}
        opacities = (parse_fraction(item.get("opacity")) for item in (style, parent_style))
        style["opacity"] = str(next(opacities) * next(opacities))
        # Blending applies to a whole group, whatever its members specify.
        if parent_style.get("mix-blend-mode") == "multiply" or style.get("comp-op") == "multiply":
            style["mix-blend-mode"] = "multiply"
        return style


def resolve_paint(style: Style, name: str) -> tuple[str | None, float]:
    """Return the colour and the opacity of the "fill" or "stroke". Invisible paint is None."""
    paint = style.get(name, "black" if name == "fill" else "none")
    color, alpha = parse_color(
        style.get("color", "black") if paint.lower() == "currentcolor" else paint
    )
    opacity = alpha * parse_fraction(style.get(f"{name}-opacity")) * float(style["opacity"])
    return (color, opacity) if color and opacity > 0 else (None, 0.0)


@lru_cache(1024)
def parse_color(text: str) -> tuple[str | None, float]:
    """Return `#rrggbb` and the alpha of a CSS paint. A gradient or a pattern stays as it is."""
    if text.lower() in ("none", "transparent", ""):
        return None, 0.0
    if text.startswith("url("):
        return text, 1.0
    try:
        color = svgelements.Color(text.lower())
        return color.hexrgb, color.alpha / 255
    except ValueError, TypeError:
        return "#000000", 1.0


def parse_fraction(text: str | None) -> float:
    """Parse an opacity. An absent or invalid one is 1."""
    try:
        return min(float(text[:-1]) / 100 if text.endswith("%") else float(text), 1) if text else 1
    except ValueError:
        return 1.0


@lru_cache(1024)
def _parse_declarations(text: str) -> tuple[Style, Style]:
    """Return the normal and the `!important` declarations."""
    declarations: tuple[Style, Style] = {}, {}
    items: Iterable[Any] = tinycss2.parse_blocks_contents(text, skip_comments=True)
    for item in items:
        if item.type == "declaration" and item.lower_name in _PROPERTIES:
            declarations[item.important][item.lower_name] = tinycss2.serialize(item.value).strip()
    return declarations
