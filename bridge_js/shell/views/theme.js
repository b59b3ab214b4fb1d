/** The shell's look as the style variables of MCP Apps. All are given, since half a palette clashes with a view's own. */
import { appearance } from "../appearance.js";

const TONES = { info: "accent", danger: "bad", success: "good", warning: "warn" };
/** Size and line height, in pixels. */
const TYPE = {
  "text-xs": [12, 16],
  "text-sm": [14, 20],
  "text-md": [16, 24],
  "text-lg": [18, 26],
  "heading-xs": [12, 16],
  "heading-sm": [14, 20],
  "heading-md": [16, 22],
  "heading-lg": [20, 26],
  "heading-xl": [24, 30],
  "heading-2xl": [28, 34],
  "heading-3xl": [36, 42],
};

/** @returns {Record<string, string>} */
export function styleVariables() {
  const style = getComputedStyle(document.documentElement);
  const pick = (/** @type {string} */ _, /** @type {string} */ light, /** @type {string} */ dark) =>
    appearance().theme === "dark" ? dark : light;
  // Resolved here, since `light-dark()` works only in a view that sets its own colour scheme.
  const token = (/** @type {string} */ name) =>
    style.getPropertyValue(`--${name}`).replace(/light-dark\(([^,]+),\s*([^)]+)\)/g, pick);
  const tint = (/** @type {string} */ name, /** @type {number} */ percent) =>
    `color-mix(in srgb, ${token(name)} ${percent}%, ${token("surface")})`;
  const tones = (/** @type {(name: string) => string} */ colour) =>
    Object.fromEntries(Object.entries(TONES).map(([tone, name]) => [tone, colour(name)]));
  const groups = {
    "color-background": {
      primary: token("surface"),
      secondary: token("sunken"),
      tertiary: token("chrome"),
      inverse: token("text"),
      ghost: "transparent",
      disabled: token("sunken"),
      ...tones((name) => tint(name, 12)),
    },
    "color-text": {
      primary: token("text"),
      secondary: token("muted"),
      tertiary: tint("muted", 85),
      inverse: token("surface"),
      ghost: token("muted"),
      disabled: tint("muted", 55),
      ...tones(token),
    },
    "color-border": {
      primary: token("border-strong"),
      secondary: token("border"),
      tertiary: tint("border", 60),
      inverse: token("text"),
      ghost: "transparent",
      disabled: tint("border", 60),
      ...tones((name) => tint(name, 45)),
    },
    "color-ring": { primary: token("accent"), secondary: token("muted"), inverse: token("surface"), ...tones(token) },
    font: {
      sans: style.fontFamily,
      mono: token("mono"),
      ...Object.fromEntries(
        Object.entries(TYPE).flatMap(([name, [size, line]]) => [
          [`${name}-size`, `${size}px`],
          [`${name}-line-height`, `${line}px`],
        ]),
      ),
    },
    "font-weight": { normal: "400", medium: "500", semibold: "600", bold: "700" },
    "border-radius": { xs: "4px", sm: "6px", md: "8px", lg: "10px", xl: "16px", full: "9999px" },
    "border-width": { regular: "1px" },
    shadow: {
      hairline: `0 0 0 1px ${token("border")}`,
      sm: "0 1px 2px #00000014",
      md: "0 2px 8px #0000001f",
      lg: token("shadow"),
    },
  };
  return Object.fromEntries(
    Object.entries(groups).flatMap(([group, values]) =>
      Object.entries(values).map(([name, value]) => [`--${group}-${name}`, value]),
    ),
  );
}
