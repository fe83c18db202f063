import { render } from "preact";
import { App } from "./app";
import { served } from "./data/served";
import { stored, type Stored } from "./data/stored";
import "./style/frame.css";
import "./style/parts.css";
import "./style/pages.css";

const data = document.getElementById("data")?.textContent;
const token = new URLSearchParams(location.search).get("token") ?? "";

render(
  <App source={data ? stored(JSON.parse(data) as Stored) : served(token)} />,
  document.body.appendChild(document.createElement("div")),
);
