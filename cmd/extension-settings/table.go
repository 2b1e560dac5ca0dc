package main

import (
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

const (
	// widestColumn keeps one long cell from padding every other row.
	widestColumn = 48
	columnGap    = "  "
	// overflowIndent starts the lines with the cells that do not fit beside the others.
	overflowIndent = "    "
)

// printTable prints rows in columns that line up. A pipe gets one line for each row.
func (a *app) printTable(rows [][]string) error {
	_, err := io.WriteString(a.stdout, formatTable(rows, terminalWidth(a.stdout)))
	return err
}

// terminalWidth returns the columns of a terminal, and no limit for any other stream.
func terminalWidth(stream any) int {
	file, ok := stream.(*os.File)
	if !ok {
		return math.MaxInt
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil || width <= len(overflowIndent) {
		return math.MaxInt
	}
	return width
}

// formatTable cuts nothing. The cells of a row that pass the width go under it, broken between words.
func formatTable(rows [][]string, width int) string {
	columns := columnWidths(rows)
	var table strings.Builder
	for _, row := range rows {
		line := ""
		var overflow []string
		for i, cell := range row {
			cell = printable.Line(cell)
			// A column moves as a whole, so that the rows keep one shape.
			needed := max(columns[i], ansi.StringWidth(cell))
			if len(overflow) > 0 || i > 0 && ansi.StringWidth(line) > width-needed {
				overflow = append(overflow, cell)
				continue
			}
			line += cell + strings.Repeat(" ", needed-ansi.StringWidth(cell)) + columnGap
		}
		line = strings.TrimRight(line, " ")
		rest := strings.Join(slices.DeleteFunc(overflow, func(cell string) bool { return cell == "" }), columnGap)
		if line != "" || rest == "" {
			table.WriteString(line + "\n")
		}
		// Wrap may leave the slash or hyphen at which it breaks one column past its limit.
		for part := range strings.Lines(ansi.Wrap(rest, width-len(overflowIndent)-1, "/")) {
			table.WriteString(overflowIndent + strings.TrimRight(part, "\n") + "\n")
		}
	}
	return table.String()
}

func columnWidths(rows [][]string) []int {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if width := ansi.StringWidth(printable.Line(cell)); width <= widestColumn {
				widths[i] = max(widths[i], width)
			}
		}
	}
	return widths
}
