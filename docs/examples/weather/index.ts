// An example of an extension with settings. It shows a forecast's place in Pi's
// status line, and /city changes it. To try it, run: pi -e ./weather

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { defineSettings } from "./extension-settings.ts";

export default function (pi: ExtensionAPI) {
	const settings = defineSettings(pi, "weather", {
		city: { type: "string", label: "City", description: "Where the forecast is for", default: "Oslo" },
		days: { type: "integer", label: "Days ahead", default: 3, min: 1, max: 14 },
	});

	pi.on("session_start", (_event, ctx) => {
		const show = () => ctx.ui.setStatus("weather", `${settings.get("city")}, ${settings.get("days")} days`);
		show();
		settings.onChange(show);
	});

	pi.registerCommand("city", {
		description: "Choose this project's city, or with no name go back to the usual one",
		handler: async (city, ctx) => {
			if (city) await settings.set("city", city, { scope: "project" });
			else await settings.unset("city", { scope: "project" });
			ctx.ui.notify(`The forecast is now for ${settings.get("city")}.`);
		},
	});
}
