package search

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func workbench() []Document {
	return []Document{
		{"read_file", "Read the complete contents of a file as text.", "filesystem"},
		{"read_multiple_files", "Read several files at once. Faster than reading files one by one.", "filesystem"},
		{"write_file", "Create a new file or overwrite an existing file.", "filesystem"},
		{"list_directory", "Get a listing of all files and directories in a path.", "filesystem"},
		{"create_directory", "Create a directory, with its parents.", "filesystem"},
		{"create_issue", "Open a new issue in a repository.", "github"},
		{"list_issues", "List the issues of a repository, filtered by state and label.", "github"},
		{"search_repositories", "Search for repositories.", "github"},
		{"merge_pull_request", "Merge a pull request.", "github"},
		{"createIssue", "Create a work item.", "jira Plans and tracks sprints"},
		{"deleteIssue", "Deletes a work item for good.", "jira Plans and tracks sprints"},
		{"browser_take_screenshot", "Capture the current page.", "playwright"},
		{"browser_navigate", "Navigate to a URL", "playwright"},
		{"record_observations", "Record observations in the knowledge graph.", "memory"},
		{"get-sum", "Returns the sum of two numbers.", "everything"},
		{"sql_db_list", "List all databases in a SQL server.", "cloud"},
		{"mysql_database_list", "List all databases in a server.", "cloud"},
		{"keyvault_secret_get", "Returns one value.", "cloud"},
		{"tianqi", "查询城市的天气预报", "weather"},
	}
}

func TestBestMatch(t *testing.T) {
	documents := workbench()
	index := NewIndex(documents)
	for query, want := range map[string]string{
		"read_file":                      "read_file",
		"READ FILE":                      "read_file",
		"filesystem__write_file":         "write_file",
		"read several files":             "read_multiple_files",
		"listing directories":            "list_directory",
		"make a folder":                  "create_directory",
		"create an issue on github":      "create_issue",
		"jira create issue":              "createIssue",
		"remove a ticket":                "deleteIssue",
		"find repos":                     "search_repositories",
		"I want to take a screenshot":    "browser_take_screenshot",
		"open a web page in the browser": "browser_navigate",
		"remember a fact about the user": "record_observations",
		"open an issue":                  "create_issue",
		"screen":                         "browser_take_screenshot",
		"add numbers":                    "get-sum",
		"sprint":                         "createIssue",
		"List all MySQL databases":       "mysql_database_list",
		"key vault":                      "keyvault_secret_get",
		"天气":                             "tianqi",
	} {
		ranked := index.Rank(query)
		if len(ranked) == 0 {
			t.Errorf("%q finds nothing, want %s", query, want)
		} else if got := documents[ranked[0]].Name; got != want {
			t.Errorf("%q finds %s first, want %s", query, got, want)
		}
	}
}

func TestNoMatch(t *testing.T) {
	for _, query := range []string{"", "  ", "?!", "zeppelin", "the zeppelin", "ile"} {
		if ranked := NewIndex(workbench()).Rank(query); len(ranked) > 0 {
			t.Errorf("%q finds %v", query, ranked)
		}
	}
}

func FuzzDocumentIsFoundByItsName(f *testing.F) {
	f.Add("getUserID", "Looks up a user.")
	f.Add("aaa aaaa", "\xff天")
	f.Fuzz(func(t *testing.T, name, description string) {
		documents := append(workbench(), Document{Name: name, Description: description})
		found := slices.Contains(NewIndex(documents).Rank(name), len(documents)-1)
		if hasWords := len(slices.Collect(wordsOf(name))) > 0; found != hasWords {
			t.Errorf("found = %v for the name %q", found, name)
		}
	})
}

func manyDocuments(n int) []Document {
	base := workbench()
	documents := make([]Document, n)
	for i := range documents {
		d := base[i%len(base)]
		documents[i] = Document{fmt.Sprint(d.Name, "_", i), strings.Repeat(d.Description+" ", 4), fmt.Sprint("server", i/100)}
	}
	return documents
}

func BenchmarkRank(b *testing.B) {
	for _, n := range []int{500, 5000} {
		documents := manyDocuments(n)
		b.Run(fmt.Sprint("first/", n), func(b *testing.B) {
			for b.Loop() {
				NewIndex(documents).Rank("create a new issue in the repository")
			}
		})
		b.Run(fmt.Sprint("later/", n), func(b *testing.B) {
			index := NewIndex(documents)
			for b.Loop() {
				index.Rank("create a new issue in the repository")
			}
		})
	}
}
