use super::*;

/// The whole match and its captures, joined by `|`.
fn find(subject: &str, pattern: &str) -> Result<Option<String>, PatternError> {
    let pattern = Pattern::new(pattern.as_bytes(), true);
    let mut matcher = Matcher::new(&pattern, subject.as_bytes(), || Ok(()));
    let Some(whole) = matcher.find(0, None)? else {
        return Ok(None);
    };
    let mut parts = vec![subject[whole].to_owned()];
    for index in 0..matcher.capture_count() {
        parts.push(match matcher.capture(index)? {
            Capture::Text(text) => text.escape_ascii().to_string(),
            Capture::Position(offset) => offset.to_string(),
        });
    }
    Ok(Some(parts.join("|")))
}

#[test]
fn patterns_match() {
    for (subject, pattern, expected) in [
        ("", "", Some("")),
        ("aaab", ".*b", Some("aaab")),
        ("aaab", "a*ab", Some("aaab")),
        ("aaab", "a*a?b", Some("aaab")),
        ("aaab", "a-b", Some("aaab")),
        ("b", ".+b", None),
        ("xab", "^ab", None),
        ("a$b", "a$b", Some("a$b")),
        ("  pad  ", "^%s*(.-)%s*$", Some("  pad  |pad")),
        (
            "key = 10;",
            "(%a+)%s*=%s*()(%d+)",
            Some("key = 10|key|6|10"),
        ),
        ("f(a(b)c)d)", "%b()", Some("(a(b)c)")),
        ("THE (quick) fox", "%f[%l]%a+%f[%A]", Some("quick")),
        ("end", "%f[%z]", Some("")),
        ("aab", "a*%f[a]", Some("")),
        ("x==y==", "(=+)y%1", Some("==y==|==")),
        ("a]-z", "[]-]+", Some("]-")),
        ("ab^c", "[^%l]", Some("^")),
        ("a-9", "[%--9]+", Some("-9")),
        ("b", "a[", None),
    ] {
        assert_eq!(
            find(subject, pattern).unwrap().as_deref(),
            expected,
            "{pattern}"
        );
    }
}

#[test]
fn faults_are_reported_when_reached() {
    for (pattern, expected) in [
        ("(.", "unfinished capture"),
        (".)", "invalid pattern capture"),
        ("[a%]", "malformed pattern (missing ']')"),
        ("a%", "malformed pattern (ends with '%')"),
        ("%fa", "missing '[' after '%f' in pattern"),
        ("(%1)", "invalid capture index %1"),
        (&"()".repeat(33), "too many captures"),
    ] {
        assert_eq!(find("a", pattern).unwrap_err().to_string(), expected);
    }
    assert_eq!(
        find(&"a".repeat(300), &".?".repeat(300)),
        Err(PatternError::TooComplex)
    );
}

#[test]
fn a_runaway_match_can_be_stopped() {
    let subject = vec![b'a'; 10_000];
    for text in ["a*a*a*a*a*a*ab", "a-a-a-a-a-a-ab", "a*b", ".*b", "%bab"] {
        let pattern = Pattern::new(text.as_bytes(), true);
        let outcome = Matcher::new(&pattern, &subject, || Err(())).find(0, None);
        assert_eq!(outcome, Err(PatternError::Interrupted(())), "{text}");
    }
}
