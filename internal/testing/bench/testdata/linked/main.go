// Linked does nothing but initialize the libraries that the one binary needs.
package main

import (
	_ "charm.land/bubbletea/v2"
	_ "github.com/fsnotify/fsnotify"
	_ "github.com/modelcontextprotocol/go-sdk/oauthex"
	_ "github.com/pelletier/go-toml/v2"
	_ "github.com/spf13/cobra"
	_ "github.com/tidwall/sjson"
	_ "go.yaml.in/yaml/v3"
	_ "golang.org/x/oauth2/clientcredentials"
)

func main() {}
