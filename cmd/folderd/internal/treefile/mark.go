package treefile

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// markDropper removes the byte order marks that joining files leaves at the starts of lines.
type markDropper struct{ midLine bool }

func (d *markDropper) Reset() { d.midLine = false }

func (d *markDropper) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for nSrc < len(src) {
		switch rest := src[nSrc:]; {
		case !d.midLine && !atEOF && !utf8.FullRune(rest):
			return nDst, nSrc, transform.ErrShortSrc
		case !d.midLine && bytes.HasPrefix(rest, []byte(byteOrderMark)):
			nSrc += len(byteOrderMark)
		case nDst == len(dst):
			return nDst, nSrc, transform.ErrShortDst
		default:
			dst[nDst], d.midLine = rest[0], rest[0] != '\n' && rest[0] != '\r'
			nDst, nSrc = nDst+1, nSrc+1
		}
	}
	return nDst, nSrc, nil
}
