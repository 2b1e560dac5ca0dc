package menu

import "strings"

// A keystroke is a key that was pressed, or text that was pasted.
type keystroke struct {
	name string // such as "enter" or "ctrl+r"; empty for a paste
	text string // what it types, if anything
}

// pasted drops the line end that copying a whole line brings along. Terminals
// send each line end within a paste as a carriage return.
func pasted(text string) keystroke {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	return keystroke{text: strings.TrimRight(text, "\n")}
}

// navigate returns where the key takes a cursor among count items, if it is a
// key for moving. A single step wraps around.
func (k keystroke) navigate(cursor, count, page int) (int, bool) {
	count = max(count, 1)
	switch k.name {
	case "up", "ctrl+p":
		return (cursor + count - 1) % count, true
	case "down", "ctrl+n":
		return (cursor + 1) % count, true
	case "pgup":
		return max(cursor-page, 0), true
	case "pgdown":
		return min(cursor+page, count-1), true
	case "home":
		return 0, true
	case "end":
		return count - 1, true
	}
	return cursor, false
}

// A hint names a key and what it does.
type hint struct{ key, action string }

// hintLines lays hints out on as few lines as hold them all.
func hintLines(hints []hint, width int) []string {
	var lines []string
	for _, h := range hints {
		text := bold.on(h.key) + " " + faint.on(h.action)
		if last := len(lines) - 1; last >= 0 && widthOf(lines[last]+gap+text) <= width {
			lines[last] += gap + text
		} else {
			lines = append(lines, text)
		}
	}
	return lines
}
