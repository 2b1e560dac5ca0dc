// The compiler runs this test: each line after @ts-expect-error must fail to type-check.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { defineSettings } from "../../../docs/examples/weather/extension-settings.ts";

export default function (pi: ExtensionAPI): [string, number, number, boolean, "metric" | "imperial"] {
	const settings = defineSettings(pi, "weather", {
		city: { type: "string", default: "Oslo" },
		days: { type: "integer", default: 3 },
		refresh: { type: "duration", default: "1h" },
		alerts: { type: "boolean", default: true },
		units: { type: "choice", default: "metric", values: ["metric", "imperial"] },
	});
	// @ts-expect-error There is no such id.
	settings.get("cty");
	// @ts-expect-error The value is a number.
	void settings.set("days", "3");
	// @ts-expect-error The value is not among the choices.
	void settings.set("units", "nautical");
	// @ts-expect-error The default is of another type.
	defineSettings(pi, "weather", { days: { type: "integer", default: "3" } });
	const { get } = settings;
	return [get("city"), get("days"), get("refresh"), get("alerts"), get("units")];
}
