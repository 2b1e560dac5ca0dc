//go:build e2e

package e2e

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestSubagentGetsTheParentsKeyForThatProviderAlone(t *testing.T) {
	const key = "$not-a-variable-41"
	f := newFamily(t, steps(delegates(delegation("worker", "same", nil)), delegates(delegation("worker", "other", object{"model": "other/m"}))),
		testbed.Script(testbed.Call("bash", object{"command": "env"})))
	var lock sync.Mutex
	var seen []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		seen = append(seen, strings.Split(r.URL.Path, "/")[1]+" "+r.Header.Get("Authorization"))
		lock.Unlock()
		f.model.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	provider := func(name string) object {
		return object{"baseUrl": server.URL + "/" + name, "api": "openai-completions", "models": []object{{"id": "m"}}}
	}
	f.Write(".pi/agent/models.json", object{"providers": object{"scripted": provider("scripted"), "other": provider("other")}})
	f.Write(".pi/agent/auth.json", object{"other": object{"type": "api_key", "key": "stored"}})
	f.Must(f.Pi("--api-key", key, "--print", "go"))

	ours := "scripted Bearer " + key + "\n"
	if got, want := strings.Join(seen, "\n")+"\n", strings.Repeat(ours, 4)+"other Bearer stored\n"+ours; got != want {
		t.Errorf("the requests came with\n%swant\n%s%s", got, want, f.parentHeard())
	}
	err := filepath.WalkDir(f.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			f.expectNone(f.Read(path), key)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
