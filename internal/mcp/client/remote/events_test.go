package remote

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func readEvents(stream string) (data []string) {
	events := newEventReader(iotest.HalfReader(strings.NewReader(stream)), &position{})
	for {
		text, err := events.next()
		if err != nil {
			return data
		}
		data = append(data, events.name+"="+strings.Join(strings.Fields(string(text)), " "))
	}
}

func TestEvents(t *testing.T) {
	long := strings.Repeat("x", 4090)
	for stream, want := range map[string][]string{
		"\ufeffdata:a\r\n\r\n: comment\n\ndata: b\ndata: c\n\n":  {"=a", "=b c"},
		"data: /post\nevent: endpoint\n\ndata: a\n\n":            {"endpoint=/post", "=a"},
		"data: " + long + "\n\n:" + long + "12345data: no\n\n":   {"=" + long},
		"event: e\rdata: a\rdata: b\r\rdata: c\r\n\rdata: d\n\r": {"e=a b", "=c", "=d"},
		"data: the last blank line is missing\n":                 {"=the last blank line is missing"},
		"data: whole\n\ndata: " + long + long + " and cut short": {"=whole"},
	} {
		if got := readEvents(stream); !slices.Equal(got, want) {
			t.Errorf("%.60q gave %.60q", stream, got)
		}
	}
}

// FuzzEvents holds the streaming reader to one that has the whole text at hand.
func FuzzEvents(f *testing.F) {
	f.Add("id: 1\nretry: 5\nevent: e\ndata: a\ndata:b\r\n\r\n:c\n\ndata")
	f.Fuzz(func(t *testing.T, stream string) {
		if stream += "\n\n"; strings.Contains(stream, "\ufeff") || len(stream) > 4000 {
			t.Skip()
		}
		var want, data []string
		for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream)) {
			if value, ok := strings.CutPrefix(line, "data:"); ok {
				data = append(data, value)
			} else if strings.TrimRight(line, "\r\n") == "" && data != nil {
				want, data = append(want, "="+strings.Join(strings.Fields(strings.Join(data, "")), " ")), nil
			}
		}
		if got := readEvents(stream); !slices.EqualFunc(got, want, strings.HasSuffix) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
