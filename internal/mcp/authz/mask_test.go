package authz

import (
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func logged(t *testing.T, arguments string) string {
	home := testbed.NewHome(t)
	home.Write(".pi/agent/mcp.json", `{"mcpServers": {"other": {"command": "x", "env": {"API_TOKEN": "tangerine", "DB": "Server=h;Password=red horse staple;"}}}}`)
	finish(t, newAuthorizer(t, home, nil), Caller{Yes: true}, wipe(arguments))
	entries, _ := ReadLog(pi.Dirs{Agent: home.Agent}, LogFilter{})
	return string(entries[0].Arguments)
}

func TestTheLogMasksSecrets(t *testing.T) {
	for arguments, secret := range map[string]string{
		`{"body":"use ghp_16C7e42F292c6912E7710c838347Ae178B4a now"}`:              "16C7e",
		`{"body":"use ghp_aBcDeFgHiJkLmNoPqRsTuVwXyZ now"}`:                        "aBcD",
		`{"body":"wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"}`:                      "wJalr",
		`{"command":"curl -H 'Authorization: Bearer hunter2' https://x.test"}`:     "hunter2",
		`{"command":"curl -u ada:hunter2 https://x.test"}`:                         "hunter2",
		`{"command":"psql postgres://ada:hunter2@db.test/x"}`:                      "hunter2",
		`{"sql":"ALTER USER ada WITH PASSWORD 'hunter2'"}`:                         "hunter2",
		`{"sql":"CREATE USER ada IDENTIFIED BY 'hunter2'"}`:                        "hunter2",
		`{"name":"DB_PASSWORD","value":"hunter2"}`:                                 "hunter2",
		`{"value":"mysecret","key":"DB_PASSWORD"}`:                                 "mysecret",
		`{"fields":[{"element":"Password field","text":123456}]}`:                  "123456",
		`{"args":["--token","hunter2"]}`:                                           "hunter2",
		`{"credentials":{"user":"ada","word":"hunter2"}}`:                          "hunter2",
		`{"body":"ghp_abcdefghijklmnopqrstuvwxyz"}`:                                "abcdef",
		`{"command":"mysql -uroot -phunter2"}`:                                     "hunter2",
		`{"access_tokens":["hunter2"]}`:                                            "hunter2",
		`{"dsn":"ada:hunter2@tcp(db:3306)/x"}`:                                     "hunter2",
		`{"dsn":"jdbc:oracle:thin:ada/hunter2@db:1521/x"}`:                         "hunter2",
		`{"dsn":"ada/hunter2@db:1521/x"}`:                                          "hunter2",
		`{"columns":["user","password"],"rows":[["a","hunter2"]]}`:                 "hunter2",
		`{"values":[["password","user"],["b","a"],["hunter2","c"]]}`:               "hunter2",
		`{"passcode":"hunter2"}`:                                                   "hunter2",
		`{"command":"curl","args":["-u","bob:hunter2"]}`:                           "hunter2",
		`{"command":"mysql","args":["-uroot","-phunter2"]}`:                        "hunter2",
		`{"argv":["mysql","-uroot","-phunter2"]}`:                                  "hunter2",
		`{"command":"docker login -u bob -p hunter2"}`:                             "hunter2",
		`{"keys":["password","user"],"values":["hunter2","a"]}`:                    "hunter2",
		`{"keys":["hunter2","token"]}`:                                             "hunter2",
		`{"command":"sqlcmd -U sa -P hunter2"}`:                                    "hunter2",
		`{"stripeKey":"hunter2"}`:                                                  "hunter2",
		`{"text":"the api key hunter2 works"}`:                                     "hunter2",
		`{"text":"red horse staple"}`:                                              "staple",
		`{"text":"another server has tangerine"}`:                                  "tangerine",
		`{"text":"` + strings.Repeat("a ", 145) + `9f8e7d6c5b4a39281706f5e4d3c2"}`: "9f8e",
	} {
		if got := logged(t, arguments); strings.Contains(got, secret) || !strings.Contains(got, "[secret]") {
			t.Errorf("%s is logged as %s", arguments, got)
		}
	}
}

func TestTheLogLeavesOrdinaryArgumentsReadable(t *testing.T) {
	for _, arguments := range []string{
		`{"issueKey":"PROJ-12","project_key":"PROJ","issueIdOrKey":"PROJ-13","key":"PROJ-14"}`,
		`{"sql":"CREATE TABLE t (id int PRIMARY KEY, author text)","max_tokens":100}`,
		`{"path":"/home/ada/src/auth/UserAccountController.java","useAuth":true}`,
		`{"path":"/src/token.go","line":3}`,
		`{"command":"git","args":["add","-u","src"],"type":"mysql"}`,
		`{"url":"https://docs.test/guide/getting-started?page=2"}`,
	} {
		if got := logged(t, arguments); got != arguments {
			t.Errorf("%s is logged as %s", arguments, got)
		}
	}
}
