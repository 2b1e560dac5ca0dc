package jsonfile

import (
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// Append adds the strict JSON in raw to the end of the list at path. It makes
// the list where there is none; any other value there, but null, is a problem.
func (d *Document) Append(raw string, path ...string) error {
	return d.AppendAll([]string{raw}, path...)
}

// AppendAll is like [Document.Append] for each item in turn, in one pass over the text.
func (d *Document) AppendAll(raws []string, path ...string) error {
	return d.addItems(raws, path, func(list Value, items []Value) []rawjson.Splice {
		return d.appendItems(list, items[len(items)-1], raws)
	})
}

func (d *Document) appendItems(list, last Value, raws []string) []rawjson.Splice {
	style := d.layoutOf(list, last)
	children := make([]string, len(raws))
	for i, raw := range raws {
		children[i] = style.format(raw)
	}
	return d.appendTo(list, last, style, children)
}

// Prepend is like [Document.Append] for the start of the list.
func (d *Document) Prepend(raw string, path ...string) error {
	return d.addItems([]string{raw}, path, func(list Value, items []Value) []rawjson.Splice {
		style := d.layoutOf(list, items[0])
		return prependTo(list, items[0], style, style.format(raw))
	})
}

func (d *Document) addItems(raws, path []string, beside func(list Value, items []Value) []rawjson.Splice) error {
	for _, raw := range raws {
		if err := d.check(Assignment{Path: path, Raw: raw}); err != nil {
			return err
		}
	}
	list := d.Get(path...)
	if !list.Exists() || list.IsNull() {
		return d.Set("["+strings.Join(raws, ",")+"]", path...)
	}
	if !list.IsArray() {
		return list.Problem(rawjson.Quote(list.Key)+" holds "+list.Kind()+", not a list", "make it a list or remove it")
	}
	if items := list.Items(); len(items) > 0 {
		d.apply(beside(list, items))
	} else {
		d.apply(d.appendItems(list, Value{}, raws))
	}
	return nil
}

// ReplaceItem puts the strict JSON in raw, as it is laid out, in an item's place.
func (d *Document) ReplaceItem(item Value, raw string) error {
	if err := d.check(Assignment{Path: []string{item.Raw}, Raw: raw}); err != nil {
		return err
	}
	d.apply([]rawjson.Splice{replace(item.Index, item.end(), raw)})
	return nil
}
