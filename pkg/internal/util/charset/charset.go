// Package charset reads text as editors and PowerShell save it.
package charset

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ToUTF8 drops a byte order mark, and decodes UTF-16 with or without one.
func ToUTF8(content []byte) []byte {
	fallback := unicode.UTF8
	if len(content) >= 2 && content[0] != 0 && content[1] == 0 {
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	} else if len(content) >= 2 && content[0] == 0 {
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(fallback.NewDecoder()), content)
	if err != nil {
		return content // the parser will say what is wrong with it
	}
	return decoded
}
