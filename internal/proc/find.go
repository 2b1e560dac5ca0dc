package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Find returns the program's path. It searches the child's PATH, not ours, as
// the Node programs that share our configuration do.
func (c Command) Find() (string, error) {
	if c.Dir != "" {
		if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
			return "", fmt.Errorf("cannot run %s: there is no folder %s", c.Name, c.Dir)
		}
	}
	if filepath.Base(c.Name) != c.Name {
		return c.findFile()
	}
	for _, dir := range filepath.SplitList(c.searchPath()) {
		if !filepath.IsAbs(dir) {
			continue // a project must not supply a program by sitting in the working folder
		}
		if path, err := exec.LookPath(filepath.Join(dir, c.Name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("cannot run %s: %w", c.Name, exec.ErrNotFound)
}

func (c Command) findFile() (string, error) {
	path := c.Name
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Dir, path)
	}
	path, err := filepath.Abs(path)
	if withExtension, err := exec.LookPath(path); err == nil {
		return withExtension, nil
	}
	return path, err // starting it will tell what is wrong
}

func (c Command) searchPath() string {
	for _, variable := range slices.Backward(c.Env) {
		name, value, _ := strings.Cut(variable, "=")
		if name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			return value
		}
	}
	return os.Getenv("PATH")
}
