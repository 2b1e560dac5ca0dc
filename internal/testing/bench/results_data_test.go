//go:build bench

package bench

// This file makes up large results in the shapes of real APIs, with the same values on every run.

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

type inventor struct{ *rand.Rand }

func newInventor() inventor { return inventor{rand.New(rand.NewPCG(1, 2))} }

func (v inventor) words(count int) string {
	vocabulary := strings.Fields("the a when after with in of is not fails parser request timeout cache should returns empty header " +
		"config file server client update retry error test build Windows option missing value crash support slow query")
	words := make([]string, count)
	for i := range words {
		words[i] = vocabulary[v.IntN(len(vocabulary))]
	}
	return strings.Join(words, " ")
}

func (v inventor) hash() string {
	return fmt.Sprintf("%016x%016x%08x", v.Uint64(), v.Uint64(), v.Uint32())
}

func (v inventor) time() string {
	return fmt.Sprintf("2026-%02d-%02dT%02d:%02d:%02dZ", 1+v.IntN(12), 1+v.IntN(28), v.IntN(24), v.IntN(60), v.IntN(60))
}

// fill replaces each $WORD in a template with a new value.
func (v inventor) fill(template string, number int) string {
	parts := strings.Split(template, "$")
	for i := 1; i < len(parts); i++ {
		rest := strings.TrimLeft(parts[i], "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
		parts[i] = v.value(strings.TrimSuffix(parts[i], rest), number) + rest
	}
	return strings.Join(parts, "")
}

func (v inventor) value(kind string, number int) string {
	switch kind {
	case "N":
		return fmt.Sprint(4200 + number)
	case "ID":
		return fmt.Sprint(v.IntN(3e9))
	case "COUNT":
		return fmt.Sprint(v.IntN(20))
	case "NODE":
		return "I_kwDO" + strings.ToUpper(v.hash()[:5]) + v.hash()[:7]
	case "HASH":
		return v.hash()
	case "TIME":
		return v.time()
	case "WORD":
		return v.words(1)
	case "TITLE":
		return v.words(5 + v.IntN(6))
	case "BODY":
		return v.words(30+v.IntN(60)) + `\n\n` + v.words(20+v.IntN(80))
	case "API":
		return "https://api.github.com/repos/acme/widgets"
	case "WEB":
		return "https://github.com/acme/widgets"
	case "USER":
		return strings.ReplaceAll(v.fill(githubUser, number), "LOGIN", v.words(1)+fmt.Sprint(v.IntN(99)))
	case "LABEL":
		return v.fill(githubLabel, number)
	case "REPO":
		return v.fill(githubRepository(), number)
	}
	panic("no value for $" + kind)
}

// list returns count items inside a wrapper, at its %s.
func (v inventor) list(wrapper, item string, count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = v.fill(item, i)
	}
	return fmt.Sprintf(wrapper, rawjson.Array(items))
}

const (
	githubUser = `{"login":"LOGIN","id":$ID,"node_id":"$NODE","avatar_url":"https://avatars.githubusercontent.com/u/$ID?v=4","gravatar_id":"",
"url":"https://api.github.com/users/LOGIN","html_url":"https://github.com/LOGIN","followers_url":"https://api.github.com/users/LOGIN/followers",
"following_url":"https://api.github.com/users/LOGIN/following{/other_user}","gists_url":"https://api.github.com/users/LOGIN/gists{/gist_id}",
"starred_url":"https://api.github.com/users/LOGIN/starred{/owner}{/repo}","subscriptions_url":"https://api.github.com/users/LOGIN/subscriptions",
"organizations_url":"https://api.github.com/users/LOGIN/orgs","repos_url":"https://api.github.com/users/LOGIN/repos",
"events_url":"https://api.github.com/users/LOGIN/events{/privacy}","received_events_url":"https://api.github.com/users/LOGIN/received_events",
"type":"User","site_admin":false}`

	githubLabel = `{"id":$ID,"node_id":"$NODE","url":"$API/labels/$WORD","name":"$WORD","color":"d73a4a","default":false,"description":"$TITLE"}`

	githubIssue = `{"url":"$API/issues/$N","repository_url":"$API","labels_url":"$API/issues/$N/labels{/name}","comments_url":"$API/issues/$N/comments",
"events_url":"$API/issues/$N/events","html_url":"$WEB/issues/$N","id":$ID,"node_id":"$NODE","number":$N,"title":"$TITLE","user":$USER,
"labels":[$LABEL,$LABEL],"state":"open","locked":false,"assignee":null,"assignees":[],"milestone":null,"comments":$COUNT,"created_at":"$TIME",
"updated_at":"$TIME","closed_at":null,"author_association":"CONTRIBUTOR","active_lock_reason":null,"body":"$BODY","closed_by":null,
"reactions":{"url":"$API/issues/$N/reactions","total_count":$COUNT,"+1":$COUNT,"-1":0,"laugh":0,"hooray":0,"confused":0,"heart":0,"rocket":0,"eyes":0},
"timeline_url":"$API/issues/$N/timeline","performed_via_github_app":null,"state_reason":null}`

	githubPull = `{"url":"$API/pulls/$N","id":$ID,"node_id":"$NODE","html_url":"$WEB/pull/$N","diff_url":"$WEB/pull/$N.diff","patch_url":"$WEB/pull/$N.patch",
"issue_url":"$API/issues/$N","number":$N,"state":"open","locked":false,"title":"$TITLE","user":$USER,"body":"$BODY","created_at":"$TIME",
"updated_at":"$TIME","closed_at":null,"merged_at":null,"merge_commit_sha":"$HASH","assignee":null,"assignees":[],"requested_reviewers":[$USER],
"requested_teams":[],"labels":[$LABEL],"milestone":null,"draft":false,"commits_url":"$API/pulls/$N/commits","review_comments_url":"$API/pulls/$N/comments",
"review_comment_url":"$API/pulls/comments{/number}","comments_url":"$API/issues/$N/comments","statuses_url":"$API/statuses/$HASH",
"head":{"label":"acme:$WORD","ref":"fix-$WORD","sha":"$HASH","user":$USER,"repo":$REPO},
"base":{"label":"acme:main","ref":"main","sha":"$HASH","user":$USER,"repo":$REPO},
"_links":{"self":{"href":"$API/pulls/$N"},"html":{"href":"$WEB/pull/$N"},"issue":{"href":"$API/issues/$N"}},
"author_association":"MEMBER","auto_merge":null,"active_lock_reason":null}`

	githubCommit = `{"sha":"$HASH","node_id":"$NODE","commit":{"author":{"name":"$WORD","email":"$WORD@example.com","date":"$TIME"},
"committer":{"name":"GitHub","email":"noreply@github.com","date":"$TIME"},"message":"$TITLE","tree":{"sha":"$HASH","url":"$API/git/trees/$HASH"},
"url":"$API/git/commits/$HASH","comment_count":0,"verification":{"verified":false,"reason":"unsigned","signature":null,"payload":null}},
"url":"$API/commits/$HASH","html_url":"$WEB/commit/$HASH","comments_url":"$API/commits/$HASH/comments","author":$USER,"committer":$USER,
"parents":[{"sha":"$HASH","url":"$API/commits/$HASH","html_url":"$WEB/commit/$HASH"}]}`

	kubernetesPod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web-$N","namespace":"shop","uid":"$HASH","resourceVersion":"$ID",
"creationTimestamp":"$TIME","labels":{"app.kubernetes.io/name":"$WORD","pod-template-hash":"$ID"},"annotations":{"checksum/config":"$HASH"}},
"spec":{"containers":[{"name":"web","image":"example.com/web@sha256:$HASH","ports":[{"containerPort":8080,"protocol":"TCP"}],
"env":[{"name":"MODE","value":"$WORD"},{"name":"NOTE","value":"$TITLE"}],"resources":{"limits":{"cpu":"500m","memory":"256Mi"}}}],
"nodeName":"node-$COUNT","restartPolicy":"Always","dnsPolicy":"ClusterFirst"},"status":{"phase":"Running","podIP":"10.0.$COUNT.$COUNT",
"conditions":[{"type":"Ready","status":"True","lastTransitionTime":"$TIME"},{"type":"PodScheduled","status":"True","lastTransitionTime":"$TIME"}],
"containerStatuses":[{"name":"web","ready":true,"restartCount":$COUNT,"containerID":"containerd://$HASH","state":{"running":{"startedAt":"$TIME"}}}]}}`

	jiraIssue = `{"expand":"operations,editmeta,changelog","id":"$ID","self":"https://acme.example.com/rest/api/2/issue/$ID","key":"SHOP-$N",
"fields":{"summary":"$TITLE","description":"$BODY","status":{"name":"In Progress","id":"3","statusCategory":{"id":4,"key":"indeterminate"}},
"priority":{"name":"Medium","id":"3"},"assignee":{"accountId":"$HASH","displayName":"$WORD","active":true},"labels":["$WORD","$WORD"],
"created":"$TIME","updated":"$TIME","customfield_10016":$COUNT,"customfield_10020":null}}`
)

func githubRepository() string {
	repository := `{"id":$ID,"node_id":"$NODE","name":"widgets","full_name":"acme/widgets","private":false,"owner":$USER,"html_url":"$WEB","description":"$TITLE"`
	for name := range strings.FieldsSeq("forks keys collaborators teams hooks events assignees branches tags blobs trees statuses languages stargazers " +
		"contributors subscribers commits comments contents compare merges archive downloads issues pulls milestones notifications labels releases") {
		repository += fmt.Sprintf(`,"%s_url":"$API/%[1]s"`, name)
	}
	return repository + `,"created_at":"$TIME","size":$ID,"language":"Go","default_branch":"main"}`
}
