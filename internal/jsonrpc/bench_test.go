package jsonrpc

import (
	"bytes"
	"strings"
	"testing"
)

// BenchmarkReceive measures all that is done to a message on its way in.
func BenchmarkReceive(b *testing.B) {
	for name, result := range map[string]string{
		"small":     `{"content":[{"type":"text","text":"` + strings.Repeat("x", 100) + `"}]}`,
		"text":      `"` + strings.Repeat("a line of some ordinary length, as in a file of source code\\n", 17000) + `"`,
		"escaped":   `"` + strings.Repeat(`{\"id\":12345,\"name\":\"some name\"},`, 27000) + `"`,
		"structure": `[` + strings.Repeat(`{"id":12345,"name":"some name","ok":true},`, 24000) + `0]`,
	} {
		b.Run(name, func(b *testing.B) {
			line := append(Message{ID: []byte("1"), Body: []byte(result)}.Append(nil), '\n')
			input := bytes.NewReader(nil)
			lines := NewLineReader(input)
			b.SetBytes(int64(len(line)))
			b.ReportAllocs()
			for b.Loop() {
				input.Reset(line)
				if text, _ := lines.Next(); len(open(text).result) != len(result) {
					b.Fatal("the result was lost")
				}
			}
		})
	}
}
