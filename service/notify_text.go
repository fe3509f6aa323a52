package service

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/store"
)

// news is the body of a notification. It names no folder, since a channel's readers have no grants.
type news struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Text is what a chat shows. The other fields have users' words as they were written.
	Text      string           `json:"text"`
	ReviewURL string           `json:"review_url,omitempty"`
	Tenant    string           `json:"tenant"`
	Proposal  string           `json:"proposal"`
	Author    string           `json:"author"`
	Reason    string           `json:"reason,omitempty"`
	Counts    *folderv1.Counts `json:"counts"`
	DecidedBy string           `json:"decided_by,omitempty"`
	Comment   string           `json:"comment,omitempty"`
	Change    string           `json:"change,omitempty"`
	LeftOut   int64            `json:"left_out_count,omitempty"`
}

// newsOf puts a notification into words. actor is the name of the user who made or decided the proposal.
func newsOf(n *store.Notification, actor, reviewURL string) *news {
	p, d := n.Proposal, n.Proposal.Detail
	m := &news{
		Timestamp: time.UnixMicro(n.MadeAt).UTC(),
		ReviewURL: reviewURL,
		Tenant:    n.Tenant,
		Proposal:  p.ID,
		Author:    p.MadeBy,
		Reason:    d.Reason,
		Counts:    change.CountsOf(d.Change),
		DecidedBy: d.DecidedBy,
		Comment:   d.Comment,
		Change:    d.ChangeID,
		LeftOut:   d.LeftOut,
	}
	var verb string
	label, words := "Comment", d.Comment
	switch folderv1.ProposalState(p.State) {
	case folderv1.ProposalState_PROPOSAL_STATE_APPROVED:
		m.Type = "proposal.approved"
		verb = "approved"
	case folderv1.ProposalState_PROPOSAL_STATE_REJECTED:
		m.Type = "proposal.rejected"
		verb = "rejected"
	default:
		m.Type = "proposal.created"
		verb = "asks you to approve"
		label, words = "Reason", d.Reason
	}
	const headline = "%s %s a change to the folders of %s: %s."
	lines := []string{fmt.Sprintf(headline, quoteForChat(actor), verb, quoteForChat(n.Tenant), countsInWords(m.Counts))}
	if d.ShiftsAccess {
		lines = append(lines, "It changes who has access.")
	}
	if d.LeftOut > 0 {
		lines = append(lines, fmt.Sprintf("Effects left out: %d.", d.LeftOut))
	}
	if words != "" {
		lines = append(lines, label+": "+quoteForChat(words))
	}
	if reviewURL != "" {
		lines = append(lines, reviewURL)
	} else {
		lines = append(lines, "To read it: folderd proposal show "+p.ID)
	}
	m.Text = strings.Join(lines, "\n")
	return m
}

func countsInWords(c *folderv1.Counts) string {
	var parts []string
	add := func(n int64, verb string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", verb))
		}
	}
	add(c.GetDeleted()-c.GetMerged(), "deleted")
	add(c.GetMerged(), "merged")
	add(c.GetMoved(), "moved")
	add(c.GetFiled(), "filed")
	add(c.GetUpdated(), "updated")
	add(c.GetCreated(), "created")
	if parts == nil {
		return "no folder is altered"
	}
	return strings.Join(parts, ", ")
}

// quoteForChat returns the start of a user's words as one quoted line, in which no chat finds a mention, a link
// or formatting. Slack, Teams and Discord share no way to escape, so each character that has a meaning in
// one of them gives way to a look-alike that has none.
func quoteForChat(words string) string {
	const (
		longest = 300
		markup  = "<>&@#*_~`[]{}|\\"
		// toFullWidth is the distance from an ASCII character to its full-width form.
		toFullWidth  = '＠' - '@'
		oneDotLeader = '\u2024'
	)
	runes := []rune(strings.Join(strings.FieldsFunc(words, breaksLine), " "))
	if len(runes) > longest {
		runes = append(runes[:longest], '…')
	}
	for i, r := range runes {
		// Within a word, a dot makes a host name, and a colon a scheme or an emoji.
		withinWord := i+1 < len(runes) && runes[i+1] != ' '
		switch {
		case strings.ContainsRune(markup, r), r == ':' && withinWord:
			runes[i] = r + toFullWidth
		case r == '.' && withinWord:
			runes[i] = oneDotLeader
		case r == '“', r == '”':
			runes[i] = '\''
		}
	}
	return "“" + string(runes) + "”"
}

func breaksLine(r rune) bool {
	return unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Bidi_Control)
}
