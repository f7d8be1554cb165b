"use strict";
const js = require("@eslint/js");

const message = "Text from a target must stay text: make elements with element().";
const parsesMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment", "parseFromString", "srcdoc"];

module.exports = [
  js.configs.recommended,
  {
    rules: { eqeqeq: "error", "no-eval": "error", "no-implied-eval": "error", "no-new-func": "error", "no-var": "error", "prefer-const": "error" },
  },
  {
    // The scripts of a page share one scope. ESLint sees a file at a time, so undefined names are left to tsc.
    files: ["internal/**/*.js"],
    languageOptions: { ecmaVersion: 2023, sourceType: "script" },
    rules: {
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      "no-restricted-properties": ["error", { object: "document", property: "write", message }, ...parsesMarkup.map((property) => ({ property, message }))],
    },
  },
  {
    files: ["testdata/**/*.js", "mk/**/*.cjs"],
    languageOptions: { sourceType: "commonjs", globals: { console: "readonly", process: "readonly" } },
  },
];
