//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// everydayQueries mostly avoid the tools' own words. Each has its right tools, which are model-labelled.
func everydayQueries() map[string]string {
	return map[string]string{
		"go to example.com":              "browser_navigate",
		"visit a website":                "browser_navigate",
		"load a url":                     "browser_navigate",
		"return to the previous page":    "browser_navigate_back",
		"enter text in the search box":   "browser_type",
		"accept an alert popup":          "browser_handle_dialog",
		"run javascript on the page":     "browser_evaluate",
		"see console errors":             "browser_console_messages",
		"switch tab":                     "browser_tabs",
		"pick a value from a dropdown":   "browser_select_option",
		"hit the enter key":              "browser_press_key",
		"read what is on the page":       "browser_snapshot",
		"attach a file to a form":        "browser_file_upload",
		"change the viewport size":       "browser_resize",
		"press the submit button":        "browser_click",
		"store a note for later":         "create_entities add_observations",
		"what do I know about Alice":     "search_nodes open_nodes read_graph",
		"forget a fact":                  "delete_observations delete_entities",
		"recall earlier preferences":     "search_nodes read_graph open_nodes",
		"link two people in memory":      "create_relations",
		"save to memory":                 "create_entities add_observations",
		"open a pull request":            "create_pull_request",
		"open an issue":                  "create_issue",
		"open a file":                    "read_text_file read_file",
		"show open issues":               "list_issues",
		"file a bug":                     "create_issue",
		"close an issue":                 "update_issue",
		"approve a PR":                   "create_pull_request_review",
		"did CI pass on the PR":          "get_pull_request_status",
		"which files does the PR change": "get_pull_request_files",
		"git history":                    "list_commits",
		"reply on an issue":              "add_issue_comment",
		"commit several files":           "push_files",
		"rename a folder":                "move_file",
		"how big is this file":           "get_file_info",
		"find all python files":          "search_files",
		"replace text in a file":         "edit_file",
		"project layout":                 "directory_tree",
		"look at an image on disk":       "read_media_file",
		"compress a file":                "gzip-file-as-resource",
		"print environment variables":    "get-env",
		"find a person on github":        "search_users",
	}
}

func BenchmarkEverydaySearch(b *testing.B) {
	home := homeWithRealServers(b)
	home.Run("mcp", "tools", "--refresh")
	queries := everydayQueries()
	first := 0
	inFive := 0
	for query, right := range queries {
		found := gjson.Get(home.Try(home.Product("mcp", "search", "--json", query)).Stdout, "#.tool").Array()
		place := slices.IndexFunc(found, func(tool gjson.Result) bool { return slices.Contains(strings.Fields(right), tool.Str) })
		if place == 0 {
			first++
		}
		if place >= 0 {
			inFive++
		}
	}
	text := fmt.Sprintf("%d first and %d in the first five, of %d", first, inFive, len(queries))
	record("Searches in everyday words", text, "", "", "", "two in three in the first five", 3*inFive >= 2*len(queries))
	b.ReportMetric(0, "ns/op")
}
