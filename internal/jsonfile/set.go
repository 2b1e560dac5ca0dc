package jsonfile

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// An Assignment puts the strict JSON in Raw at a path of literal keys.
type Assignment struct {
	Path []string
	Raw  string
	// KeepUnquoted leaves a number or boolean that reads as the string in Raw.
	KeepUnquoted bool
}

// Set puts the strict JSON in raw at path. A new key goes last in its object, laid out
// like its neighbours. Missing objects along the path are created, and replace a null.
// Any other value along the path is an error.
func (d *Document) Set(raw string, path ...string) error {
	return d.SetAll([]Assignment{{Path: path, Raw: raw}})
}

// SetFirst is like [Document.Set], but a new key goes before the other keys of
// its object, with raw as it is laid out.
func (d *Document) SetFirst(raw string, path ...string) error {
	if err := d.check(Assignment{Path: path, Raw: raw}); err != nil {
		return err
	}
	object := d.Get(path[:len(path)-1]...)
	key := path[len(path)-1]
	members := slices.Collect(object.Written())
	if len(members) == 0 || object.Get(key).Exists() {
		return d.Set(raw, path...)
	}
	style := d.layoutOf(object, members[0])
	d.apply(prependTo(object, members[0], style, rawjson.Quote(key)+style.colon+raw))
	return nil
}

// SetAll is like [Document.Set] for each assignment in turn, in one pass over the text.
// No path may be a prefix of another. On an error nothing changes.
func (d *Document) SetAll(assignments []Assignment) error {
	if len(assignments) == 0 {
		return nil
	}
	for _, a := range assignments {
		if err := d.check(a); err != nil {
			return err
		}
	}
	edited := *d
	edited.ensureRoot()
	splices, err := edited.assign(edited.Root(), assignments)
	if err != nil {
		return err
	}
	edited.apply(splices)
	*d = edited
	return nil
}

func (d *Document) check(a Assignment) error {
	if len(a.Path) == 0 || !rawjson.Valid(a.Raw) || !utf8.ValidString(strings.Join(a.Path, " ")+" "+a.Raw) {
		return fmt.Errorf("cannot set %q in %s: a key or the value is not valid JSON in UTF-8", a.Path, d.Path())
	}
	return nil
}

// ensureRoot gives a blank document its object, after any comments.
func (d *Document) ensureRoot() {
	if d.Root().Exists() {
		return
	}
	newline := d.newline()
	comments := strings.TrimRight(d.text.Content, whitespace)
	if comments != "" {
		comments += newline
	}
	d.setContent(comments + "{}" + newline)
}

// A branch groups the assignments whose paths start with the same key.
type branch struct {
	key    string
	last   Assignment   // the last assignment, if its path ends at the key
	below  []Assignment // the assignments with longer paths, without the key
	member Value        // the member that the key already names
}

func branches(assignments []Assignment) (inOrder []*branch, byKey map[string]*branch) {
	byKey = map[string]*branch{}
	for _, a := range assignments {
		b := byKey[a.Path[0]]
		if b == nil {
			b = &branch{key: a.Path[0]}
			byKey[b.key] = b
			inOrder = append(inOrder, b)
		}
		if len(a.Path) == 1 {
			b.last = a
			b.below = nil
		} else {
			a.Path = a.Path[1:]
			b.below = append(b.below, a)
		}
	}
	return inOrder, byKey
}

// assign returns the splices that make the assignments inside object. It finds members
// itself, because sjson would take the first of two equal keys, and keys inside
// comments.
func (d *Document) assign(object Value, assignments []Assignment) ([]rawjson.Splice, error) {
	inOrder, byKey := branches(assignments)
	var last Value
	for member := range object.Written() {
		if b := byKey[member.Key]; b != nil {
			b.member = member
		}
		last = member
	}
	var splices []rawjson.Splice
	var added []string
	style := d.layoutOf(object, last)
	for _, b := range inOrder {
		if b.below != nil && b.member.IsObject() {
			inner, err := d.assign(b.member, b.below)
			if err != nil {
				return nil, err
			}
			splices = append(splices, inner...)
			continue
		}
		if b.below != nil && b.member.Type != gjson.Null {
			return nil, b.member.Problem(rawjson.Quote(b.key)+" holds "+b.member.Kind()+", not an object", "make it an object or remove it")
		}
		raw, err := b.value()
		switch {
		case err != nil:
			return nil, err
		case !b.member.Exists():
			added = append(added, rawjson.Quote(b.key)+style.colon+style.format(raw))
		case !b.holds(raw):
			splices = append(splices, replace(b.member.Index, b.member.end(), style.format(raw)))
		}
	}
	return slices.Concat(splices, d.appendTo(object, last, style, added)), nil
}

// value returns the JSON for a branch whose key does not exist yet.
func (b *branch) value() (string, error) {
	if b.below == nil {
		return strings.Trim(b.last.Raw, whitespace), nil
	}
	inOrder, _ := branches(b.below)
	members := make([]string, len(inOrder))
	for i, inner := range inOrder {
		raw, err := inner.value()
		if err != nil {
			return "", err
		}
		// Without the colon, sjson makes an array of a key that is a number.
		object, err := sjson.SetRaw("{}", ":"+gjson.Escape(inner.key), raw)
		if err != nil {
			return "", err
		}
		members[i] = object[1 : len(object)-1]
	}
	return "{" + strings.Join(members, ",") + "}", nil
}

// holds reports whether the member has the value in raw already, apart from escapes and
// white space. Such a member is left as the user wrote it.
func (b *branch) holds(raw string) bool {
	text, isScalar := b.member.Scalar()
	comparesAsText := b.member.IsString() || isScalar && b.last.KeepUnquoted
	if raw[0] == '"' && comparesAsText {
		return gjson.Parse(raw).Str == text
	}
	return compact(b.member.Raw) == compact(raw)
}
