package shell

import (
	"strings"
	"unicode"
)

// Word is one argument of a command. A constant is a Word by itself, and may be a
// flag. Any other string compiles only through Value, and then never is one.
type Word string

// valueMark opens a value. No argument of a process can hold it.
const valueMark = "\x00"

// Value is a word that comes from outside the program, such as a name from a cluster or a file.
func Value(text string) Word { return Word(valueMark + text) }

// Values is Value for each.
func Values(texts ...string) []Word {
	words := make([]Word, len(texts))
	for i, text := range texts {
		words[i] = Value(text)
	}
	return words
}

// UserFlags repeats flags, with their values, that the user gave to this run.
func UserFlags(flags []string) []Word {
	words := make([]Word, len(flags))
	for i, flag := range flags {
		words[i] = Word(flag)
	}
	return words
}

func (w Word) isFlag() bool { return looksLikeFlag(string(w)) }

func (w Word) text() string { return strings.ReplaceAll(string(w), valueMark, "") }

// looksLikeFlag is false of a lone dash, which is standard input.
func looksLikeFlag(text string) bool { return len(text) > 1 && text[0] == '-' }

// Arguments spells out a command for a process. A value that looks like a flag is joined
// to the flag before it. As an operand, it goes behind "--", with the operands that follow it.
func Arguments(words ...Word) []string {
	var args, operands []string
	followsFlag, followsOperand := false, false
	for _, word := range words {
		text := word.text()
		switch {
		case word.isFlag():
			args = append(args, text)
		case followsFlag && looksLikeFlag(text):
			args[len(args)-1] += "=" + text
		case followsFlag:
			args = append(args, text)
		case followsOperand || looksLikeFlag(text):
			operands, followsOperand = append(operands, text), true
		default:
			args = append(args, text)
		}
		followsFlag = word.isFlag() && !strings.Contains(text, "=")
	}
	if len(operands) > 0 {
		args = append(append(args, "--"), operands...)
	}
	return args
}

// Join spells out a command for a POSIX shell.
func Join(words ...Word) string {
	args := Arguments(words...)
	for i, arg := range args {
		args[i] = Quote(arg)
	}
	return strings.Join(args, " ")
}

func needsQuotes(r rune) bool {
	isPlain := unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_@%+=:,./-", r)
	return r > unicode.MaxASCII || !isPlain
}

// Quote is for a word that is no argument, such as the file after ">".
func Quote(text string) string {
	if text != "" && text[0] != '=' && !strings.ContainsFunc(text, needsQuotes) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
