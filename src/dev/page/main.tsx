import { render } from "preact";
import { App } from "./app.js";
import { connect } from "./connection.js";
import { keepFocus } from "./focus.js";

connect();
keepFocus();
render(<App />, document.body);
