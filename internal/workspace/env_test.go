package workspace

import "testing"

func TestOnlyAPathThatStartsInTheHomeIsShortened(t *testing.T) {
	for _, c := range []struct{ home, text, want string }{
		{"/home/ada", "/home/ada/a in (/home/ada/b:4)", "~/a in (~/b:4)"},
		{"/home/ada/", "saved in /home/ada/a", "saved in ~/a"},
		{"/home/ada", "/home/adam/a /backup/home/ada/a", "/home/adam/a /backup/home/ada/a"},
		{"/", "/etc/a", "/etc/a"},
		{"", "/etc/a", "/etc/a"},
	} {
		if got := (Env{"HOME=" + c.home, "USERPROFILE=" + c.home}).ShortenHome(c.text); got != c.want {
			t.Errorf("in %q, %q became %q", c.home, c.text, got)
		}
	}
}
