package jsonfile

// Append adds the strict JSON in raw to the end of the list at path. It makes
// the list where there is none; any other value there, but null, is a problem.
func (d *Document) Append(raw string, path ...string) error {
	return d.addItem(raw, path, func(list Value, items []Value) []splice {
		last := items[len(items)-1]
		style := d.layoutOf(list, last)
		return d.appendTo(list, last, style, []string{style.format(raw)})
	})
}

// Prepend is like [Document.Append] for the start of the list.
func (d *Document) Prepend(raw string, path ...string) error {
	return d.addItem(raw, path, func(list Value, items []Value) []splice {
		style := d.layoutOf(list, items[0])
		if style.multiline() {
			// Before any comment above the first item, which is about that item.
			inside := list.Index + 1
			return []splice{{inside, inside, style.lead + style.format(raw) + ","}}
		}
		return []splice{{items[0].start, items[0].start, style.format(raw) + "," + style.lead}}
	})
}

func (d *Document) addItem(raw string, path []string, beside func(list Value, items []Value) []splice) error {
	if err := d.check(Assignment{Path: path, Raw: raw}); err != nil {
		return err
	}
	list := d.Get(path...)
	if !list.Exists() || list.IsNull() {
		return d.Set("["+raw+"]", path...)
	}
	if !list.IsArray() {
		return list.Problem(Quote(list.Key)+" holds "+list.Kind()+", not a list", "make it a list or remove it")
	}
	if items := list.Items(); len(items) > 0 {
		d.apply(beside(list, items))
	} else {
		style := d.layoutOf(list, Value{})
		d.apply(d.appendTo(list, Value{}, style, []string{style.format(raw)}))
	}
	return nil
}

// ReplaceItem puts the strict JSON in raw, as it is laid out, in an item's place.
func (d *Document) ReplaceItem(item Value, raw string) error {
	if err := d.check(Assignment{Path: []string{item.Raw}, Raw: raw}); err != nil {
		return err
	}
	d.apply([]splice{{item.Index, item.end(), raw}})
	return nil
}
