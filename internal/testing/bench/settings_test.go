//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
	"github.com/extensionsettings/extension-settings/settingsstore"
)

// The TypeScript store is not on npm. These do as it does: for each get, look
// for the project's file and then parse the global one; for each set, parse,
// stringify and overwrite.
const (
	nodeStore = `
import fs from "node:fs";
const [project, global] = [".pi/settings-extensions.json", process.argv.at(-1)];
const load = (path) => fs.existsSync(path) ? JSON.parse(fs.readFileSync(path, "utf8")) : {};`
	nodeGet = nodeStore + `
const get = (path) => load(path)["extension-0"]?.["setting-7"];
function work() { if ((get(project) ?? get(global)) === undefined) throw new Error("not set"); }`
	nodeSet = nodeStore + `
function work(run) {
	const all = load(global);
	all["extension-0"]["setting-7"] = String(run);
	fs.writeFileSync(global, JSON.stringify(all, null, "\t"));
}`
)

// settingsOfSize returns a file of about so many kilobytes. Each extension has
// 20 settings, and ids of its own.
func settingsOfSize(b *testing.B, kilobytes int) string {
	all := map[string]map[string]string{}
	for i := range kilobytes * 1000 / 50 {
		extension := fmt.Sprint("extension-", i/20)
		if all[extension] == nil {
			all[extension] = map[string]string{}
		}
		all[extension][fmt.Sprint("setting-", i)] = fmt.Sprintf("a value of some length %04d", i%10000)
	}
	text, err := json.MarshalIndent(all, "", "\t")
	check(b, err)
	return string(text)
}

// storeOfSize returns a store, and the path of a copy of its file for the peer.
func storeOfSize(b *testing.B, home *testbed.Home, kilobytes int) (store *settingsstore.Store, peerFile string) {
	store, err := settingsstore.Open(settingsstore.Options{AgentDir: home.Agent, ProjectDir: home.Project})
	check(b, err)
	text := settingsOfSize(b, kilobytes)
	home.Write(store.Path(settingsstore.Global), text)
	return store, home.Write("peer/settings-extensions.json", text)
}

func BenchmarkSettingsGet(b *testing.B) {
	for _, size := range []struct {
		kilobytes int
		times     float64
	}{{1, 4}, {50, 40}, {500, 770}} {
		home := testbed.NewHome(b)
		store, peerFile := storeOfSize(b, home, size.kilobytes)
		// A file that has only just changed is read each time, to be sure of it.
		time.Sleep(100 * time.Millisecond)
		compare(b, row{
			work: fmt.Sprintf("Library get, %d KB", size.kilobytes), peerName: "read and JSON.parse", target: held(faster(size.times)),
			ours: timed(2000, func() {
				if _, found := store.Get("extension-0", "setting-7"); !found {
					b.Fatal("not set")
				}
			}),
			peer:      inNode(b, home, max(2000/size.kilobytes, 10), nodeGet, peerFile),
			floorName: "a bare `stat` of each scope's file", floor: statOfBoth(store),
		})
	}
}

// statOfBoth is what a read that is never stale cannot do without.
func statOfBoth(store *settingsstore.Store) sampler {
	project, global := store.Path(settingsstore.Project), store.Path(settingsstore.Global)
	var info syscall.Stat_t
	return timed(2000, func() { _, _ = syscall.Stat(project, &info), syscall.Stat(global, &info) })
}

func settingEachTime(b *testing.B, store *settingsstore.Store) sampler {
	count := 0
	return timed(20, func() {
		count++
		check(b, store.Set(settingsstore.Global, "extension-0", "setting-7", strconv.Itoa(count)))
	})
}

func BenchmarkSettingsSet(b *testing.B) {
	home := testbed.NewHome(b)
	store, peerFile := storeOfSize(b, home, 1)
	text := []byte(home.Read(peerFile))
	compare(b, row{
		work: "Library set, 1 KB", peerName: "a bare write, sync and rename", target: held(within(1.16)),
		ours: settingEachTime(b, store), peer: timed(20, func() { replaceDurably(b, peerFile, text) }),
	})

	home = testbed.NewHome(b)
	store, peerFile = storeOfSize(b, home, 500)
	text = []byte(home.Read(peerFile))
	compare(b, row{
		work: "Library set, 500 KB", peerName: "parse, stringify and overwrite, unsynced", target: held(faster(1.8)),
		ours: settingEachTime(b, store), peer: inNode(b, home, 20, nodeSet, peerFile),
		floorName: "a bare write, sync and rename", floor: timed(20, func() { replaceDurably(b, peerFile+".floor", text) }),
	})
}

// replaceDurably is the least that puts a file on disk atomically. The rename
// is only there once the folder is synced too.
func replaceDurably(b *testing.B, path string, data []byte) {
	file, err := os.Create(path + ".new")
	check(b, err)
	_, err = file.Write(data)
	check(b, err)
	check(b, file.Sync())
	check(b, file.Close())
	check(b, os.Rename(file.Name(), path))
	folder, err := os.Open(filepath.Dir(path))
	check(b, err)
	check(b, folder.Sync())
	check(b, folder.Close())
}

func BenchmarkSettingsGetProcess(b *testing.B) {
	home := testbed.NewHome(b)
	storeOfSize(b, home, 1)
	running := func(program string, args ...string) sampler {
		return timed(20, func() { check(b, home.Command(program, args...).Run()) })
	}
	compare(b, row{
		work: "`get` as a process", peerName: "an empty Go program", target: held(within(3.3)),
		ours: running(testbed.Binary(b), "get", "extension-0", "setting-7"),
		peer: running(testbed.Build(b, "internal/testing/bench/testdata/empty")),

		floorName: "an empty program that imports the same libraries", floor: running(testbed.Build(b, "internal/testing/bench/testdata/linked")),
	})
}
