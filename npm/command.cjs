#!/usr/bin/env node
// The shell command of the npm package. It runs the binary for this system.

const { spawn } = require("node:child_process");
const { name } = require("./package.json");

const dependency = `${name}-${process.platform}-${process.arch}`;

function fail(reason) {
	console.error(`extension-settings: ${reason}`);
	process.exit(2);
}

function findBinary() {
	try {
		return require.resolve(`${dependency}/extension-settings${process.platform === "win32" ? ".exe" : ""}`);
	} catch {
		return fail(
			`${dependency} is not installed; install ${name} again with optional dependencies. ` +
				"There are binaries for Linux, macOS and Windows, on x64 and arm64",
		);
	}
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(error.message));

// The binary decides how to end. On Windows it has had Ctrl+C from the console, and kill would not let it clean up.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
	process.on(signal, () => {
		if (process.platform !== "win32") child.kill(signal);
	});
}
child.on("exit", (status, signal) => {
	if (!signal) process.exit(status);
	process.exitCode = 2;
	process.removeAllListeners(signal);
	process.kill(process.pid, signal);
});
