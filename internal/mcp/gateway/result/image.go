package result

import (
	"encoding/base64"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/rawjson"
)

// A provider rejects a request with an image that is not what its label says, and
// with it every later request of the conversation. So the bytes decide.

// base64Data returns the block's data in plain, padded base64, or "" if it is not
// base64 at all. Servers also send data URLs, wrapped lines and the URL alphabet.
func (b block) base64Data() string {
	data := b.data.Str
	if strings.HasPrefix(data, "data:") {
		_, data, _ = strings.Cut(data, ";base64,")
	}
	unpadded := strings.TrimRight(data, "=")
	if len(data)%4 == 0 && len(data)-len(unpadded) <= 2 && isBase64(unpadded) {
		return data
	}
	data = strings.TrimRight(strings.NewReplacer("-", "+", "_", "/", "\n", "", "\r", "", " ", "").Replace(data), "=")
	if len(data)%4 == 1 || !isBase64(data) {
		return ""
	}
	return data + "=="[:(4-len(data)%4)%4]
}

var inBase64 = func() (table [256]bool) {
	for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/" {
		table[c] = true
	}
	return table
}()

func isBase64(text string) bool {
	for i := range len(text) {
		if !inBase64[text[i]] {
			return false
		}
	}
	return true
}

// pictureType returns the type of an image that models take, or "" for any other data.
func pictureType(data string) string {
	decoded, _ := base64.StdEncoding.DecodeString(data[:min(len(data), 16)]) // What is not base64 is no picture.
	switch head := string(decoded); {
	case strings.HasPrefix(head, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case strings.HasPrefix(head, "\xff\xd8\xff"):
		return "image/jpeg"
	case strings.HasPrefix(head, "GIF8"):
		return "image/gif"
	case strings.HasPrefix(head, "RIFF") && strings.HasSuffix(head, "WEBP"):
		return "image/webp"
	}
	return ""
}

// asPicture returns the block as an image that models take, or "" if it holds none.
func (b block) asPicture() string {
	data := b.base64Data()
	if mimeType := pictureType(data); mimeType != "" {
		return `{"type":"image","data":"` + data + `","mimeType":"` + mimeType + `"}`
	}
	return ""
}

// repairedImage returns an image block with true labels. Data that only claims to
// be a picture loses that claim.
func (b block) repairedImage() string {
	data := b.base64Data()
	mimeType := pictureType(data)
	if mimeType == "" {
		switch b.mimeType {
		case "image/png", "image/jpeg", "image/gif", "image/webp":
			mimeType = "application/octet-stream"
		default:
			mimeType = b.mimeType
		}
	}
	if mimeType == b.mimeType && (data == b.data.Str || data == "") {
		return b.whole.Raw
	}
	image := rawjson.ParseObject(b.whole.Raw)
	image.Set("mimeType", rawjson.Quote(mimeType))
	if data != "" {
		image.Set("data", `"`+data+`"`)
	}
	return image.String()
}
