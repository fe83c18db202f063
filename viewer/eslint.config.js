import javascript from "@eslint/js";
import typescript from "typescript-eslint";

export default typescript.config(javascript.configs.recommended, typescript.configs.strict, {
  rules: {
    eqeqeq: ["error", "smart"],
    // Names and source text must stay text.
    "no-restricted-syntax": [
      "error",
      "JSXAttribute[name.name='dangerouslySetInnerHTML']",
      "MemberExpression[property.name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]",
    ],
  },
});
