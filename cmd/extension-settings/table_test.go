package main

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestATableFitsAndBreaksNoWord(t *testing.T) {
	rows := [][]string{
		{"NAME", "DECISION", "DESCRIPTION"},
		{"files__read_text_file", "allow", "Read the complete contents of a file from the file system, as text"},
		{"笔记__搜索", "ask", ""},
	}
	words := strings.Fields(formatTable(rows, math.MaxInt))
	for width := 24; width <= 120; width++ {
		table := formatTable(rows, width)
		tooWide := slices.ContainsFunc(strings.Split(table, "\n"), func(line string) bool { return ansi.StringWidth(line) > width })
		if tooWide || !slices.Equal(strings.Fields(table), words) {
			t.Fatalf("at %d columns:\n%s", width, table)
		}
	}
}
