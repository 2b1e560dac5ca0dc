package testbed

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// A Registry is an npm registry on loopback.
type Registry struct {
	URL      string
	Requests atomic.Int64

	home     *Home
	mu       sync.Mutex
	packages map[string]object // each one's document
	tarballs map[string][]byte // by path
	token    string
}

// NewRegistry starts an empty registry, and has the home's npm use it and no other.
func (h *Home) NewRegistry() *Registry {
	h.t.Helper()
	node, err := filepath.EvalSymlinks(Node(h.t))
	check(h.t, err)
	if _, err := exec.LookPath(filepath.Join(filepath.Dir(node), "npx")); err != nil {
		h.t.Skipf("there is no npx beside %s", node)
	}
	r := &Registry{home: h, packages: map[string]object{}, tarballs: map[string][]byte{}}
	server := httptest.NewServer(http.HandlerFunc(r.serve))
	h.t.Cleanup(server.Close)
	r.URL = server.URL + "/"
	h.Write(".npmrc", "registry="+r.URL+"\naudit=false\nfund=false\nupdate-notifier=false\nfetch-retries=0\n")
	h.AddToPath(filepath.Dir(node))
	h.Env = append(h.Env, "npm_config_prefix="+h.Path("global"))
	check(h.t, os.MkdirAll(h.Path("global/lib"), 0o700))
	return r
}

// RequireToken makes the registry private, and signs the home's npm in to it.
func (r *Registry) RequireToken(token string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.token = token
	r.home.Write(".npmrc", r.home.Read(".npmrc")+strings.TrimPrefix(r.URL, "http:")+":_authToken="+token+"\n")
}

// Publish adds the latest version of a package, whose one program is this
// JavaScript. The fields are added to its package.json.
func (r *Registry) Publish(name, version, program string, fields map[string]any) {
	manifest := object{"name": name, "version": version, "bin": object{path.Base(name) + "-bin": "main.js"}}
	maps.Copy(manifest, fields)
	var tarball bytes.Buffer
	compressed := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(compressed)
	for file, content := range map[string]string{"package.json": encode(manifest), "main.js": "#!/usr/bin/env node\n" + program} {
		check(r.home.t, archive.WriteHeader(&tar.Header{Name: "package/" + file, Mode: 0o755, Size: int64(len(content))}))
		_, err := archive.Write([]byte(content))
		check(r.home.t, err)
	}
	check(r.home.t, archive.Close())
	check(r.home.t, compressed.Close())
	r.add(name, version, manifest, tarball.Bytes())
}

// PublishTarball adds the latest version of a package, as npm pack made it.
func (r *Registry) PublishTarball(file string) {
	h := r.home
	h.t.Helper()
	manifest := gjson.Parse(h.Must(h.Command("tar", "-xzOf", file, "package/package.json")))
	fields, _ := manifest.Value().(object)
	r.add(manifest.Get("name").Str, manifest.Get("version").Str, fields, []byte(h.Read(file)))
}

// NPMPackage returns a new folder with the product's npm package for this machine.
func (h *Home) NPMPackage() string {
	h.t.Helper()
	folder := h.Path("package")
	pack := h.Command(Build(h.t, "internal/bridge/pack"), folder, runtime.GOOS+"/"+runtime.GOARCH+"="+Binary(h.t))
	pack.Dir = Root()
	h.Must(pack)
	return folder
}

func (r *Registry) add(name, version string, manifest object, tarball []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	file := fmt.Sprintf("%s/-/%s-%s.tgz", name, path.Base(name), version)
	r.tarballs[file] = tarball
	manifest["dist"] = object{"tarball": r.URL + file}
	if r.packages[name] == nil {
		r.packages[name] = object{"name": name, "versions": object{}}
	}
	r.packages[name]["dist-tags"] = object{"latest": version}
	r.packages[name]["versions"].(object)[version] = manifest
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	r.Requests.Add(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	name := strings.TrimPrefix(request.URL.Path, "/")
	switch {
	case r.token != "" && request.Header.Get("Authorization") != "Bearer "+r.token:
		w.WriteHeader(http.StatusUnauthorized)
	case r.tarballs[name] != nil:
		_, _ = w.Write(r.tarballs[name])
	case r.packages[name] == nil:
		http.NotFound(w, request)
	default:
		document := encode(r.packages[name])
		tag := fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(document)))
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("ETag", tag)
		if request.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
		} else {
			fmt.Fprint(w, document)
		}
	}
}
