package mcpclient

import "github.com/tidwall/gjson"

// An object is a JSON object that is being put together from raw values. Like
// append, its methods may write to the spare room of their receiver.
type object []byte

func (o object) with(name string, value []byte) object {
	separator := byte(',')
	if len(o) == 0 {
		separator = '{'
	}
	o = gjson.AppendJSONString(append(o, separator), name)
	return append(append(o, ':'), value...)
}

func (o object) end() []byte {
	if len(o) == 0 {
		return []byte("{}")
	}
	return append(o, '}')
}

func quote(text string) []byte { return gjson.AppendJSONString(nil, text) }
