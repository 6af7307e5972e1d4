// What a program that shows the page, such as an editor, can put in the place of the browser's ways.

/** @type {Host} */
export const host = { fetch: (path, options) => fetch(path, options) };
