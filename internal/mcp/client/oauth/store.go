package oauth

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

const fileVersion = 1

// A record is the content of an account's file.
type record struct {
	Version int    `json:"version"`
	Server  string `json:"server"` // for people who look at the file
	Client  client `json:"client,omitzero"`
	tokens
	Scope       string `json:"scope,omitempty"`
	WantedScope string `json:"wantedScope,omitempty"`
	// SignedOut says not to use the sign-in that Pi has.
	SignedOut bool `json:"signedOut,omitempty"`
}

type tokens struct {
	AccessToken  string    `json:"accessToken,omitempty"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	RefreshAt    time.Time `json:"refreshAt,omitzero"`
}

type store struct {
	name  string
	file  textfile.File
	cache *textfile.Cache[reading]
}

type reading struct {
	record record
	err    error
}

// newStore gives each account a folder, since the lock is the folder's and is
// held while a server answers.
func newStore(dirs pi.Dirs, name string, server *url.URL) store {
	key := sha256.Sum256([]byte(name + "\x00" + server.String()))
	file := dirs.Own(fmt.Sprintf("sign-in/%x/tokens.json", key[:16]))
	file.Private = true
	return store{name: name, file: file, cache: textfile.NewCache(file, func(text textfile.Text, err error) reading {
		if err != nil {
			return reading{err: err}
		}
		r, err := parseRecord(text)
		return reading{r, err}
	})}
}

// parseRecord takes a damaged file as signed out: signing in again fixes it.
func parseRecord(text textfile.Text) (record, error) {
	var r record
	err := json.Unmarshal([]byte(text.Content), &r)
	if r.Version > fileVersion {
		return record{}, problem.Problem{File: text.Path, Message: "was written by a newer version", Next: "upgrade extension-settings"}
	}
	if err != nil {
		r = record{}
	}
	return r, nil
}

func (s store) read() (record, error) {
	latest := s.cache.Get()
	return latest.record, latest.err
}

func (s store) update(edit func(*record) error) error {
	return textfile.Update(s.file, parseRecord, func(r record) (string, error) {
		if err := edit(&r); err != nil {
			return "", err
		}
		r.Version = fileVersion
		r.Server = s.name
		content, err := json.MarshalIndent(r, "", "  ")
		return string(content) + "\n", err
	})
}

func (s store) replace(with record) error {
	return s.update(func(r *record) error {
		*r = with
		return nil
	})
}

func (s store) remove() (hadTokens bool, err error) {
	r, err := s.read()
	if err != nil || r == (record{}) {
		return false, err
	}
	// Under the lock first, so that a refresh under way cannot bring it back.
	if err := s.replace(record{}); err != nil {
		return false, err
	}
	_ = os.Remove(s.file.Path)
	return r.AccessToken != "", nil
}
