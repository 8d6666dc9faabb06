// The pages other than the board. They load after it is drawn, so that they do not delay it.

export { Settings } from "./settings/page.js";
export { TicketPage } from "./ticket/page.js";
export { Usage } from "./usage.js";
