package main

import (
	"io"
	"math"
	"os"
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

// formatTable cuts nothing. The columns that pass the width go on in indented lines,
// where they stay under their headings. A cell that is still too long is broken between words.
func formatTable(rows [][]string, width int) string {
	columns := columnWidths(rows)
	var table strings.Builder
	writeLine := func(line string) {
		if strings.TrimSpace(line) != "" {
			table.WriteString(strings.TrimRight(line, " \n") + "\n")
		}
	}
	for _, row := range rows {
		if len(row) == 0 {
			table.WriteString("\n")
		}
		line := ""
		for i, cell := range row {
			cell = printable.Line(cell)
			// A column moves as a whole, so that the rows keep one shape.
			needed := max(columns[i], ansi.StringWidth(cell))
			if i > 0 && ansi.StringWidth(line) > width-needed {
				writeLine(line)
				line = overflowIndent
			}
			if i == 0 || ansi.StringWidth(line) <= width-ansi.StringWidth(cell) {
				line += cell + strings.Repeat(" ", needed-ansi.StringWidth(cell)) + columnGap
				continue
			}
			// Wrap may leave the slash or hyphen at which it breaks one column past its limit.
			for part := range strings.Lines(ansi.Wrap(cell, width-len(overflowIndent)-1, "/")) {
				writeLine(overflowIndent + part)
			}
		}
		writeLine(line)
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
