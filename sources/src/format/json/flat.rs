//! A short cut for the usual record: an object of plain strings and numbers.
//!
//! It is several times faster than `serde_json`, because it only has to recognise valid JSON of
//! that kind. Anything else, valid or not, it leaves to `serde_json`.

/// A position in the text of an object. Each method gives `None` where the short cut ends.
pub struct Flat<'a> {
    bytes: &'a [u8],
    pub at: usize,
}

/// A value, by the range of its text.
pub enum Scalar {
    /// A string's content, an integer, `true` or `false`.
    Text(usize, usize),
    Float(usize, usize),
    Null,
}

impl<'a> Flat<'a> {
    /// Steps inside the object that `text` starts with.
    #[inline(always)]
    pub fn open(text: &'a str) -> Option<Self> {
        text.starts_with('{').then_some(Self {
            bytes: text.as_bytes(),
            at: 1,
        })
    }

    /// Passes a key and its colon, if the key is written exactly as `quoted`.
    #[inline(always)]
    pub fn pass_key(&mut self, quoted: &[u8]) -> bool {
        self.skip_spaces();
        let Some((key, [b':', ..])) = self.bytes[self.at..].split_at_checked(quoted.len()) else {
            return false;
        };
        // Keys are short enough for a loop to beat a call of `memcmp`.
        let matches = key.iter().zip(quoted).all(|(a, b)| a == b);
        self.at += if matches { quoted.len() + 1 } else { 0 };
        matches
    }

    #[inline(always)]
    pub fn value(&mut self) -> Option<Scalar> {
        self.skip_spaces();
        let start = self.at;
        match *self.bytes.get(start)? {
            b'"' => {
                self.at += 1;
                self.skip_while(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
                self.pass(b"\"")
                    .then_some(Scalar::Text(start + 1, self.at - 1))
            }
            b'-' | b'0'..=b'9' => {
                self.pass(b"-");
                if !self.pass(b"0") {
                    self.digits()?;
                }
                if !self.pass(b".") {
                    return Some(Scalar::Text(start, self.at));
                }
                self.digits().map(|()| Scalar::Float(start, self.at))
            }
            _ if self.pass(b"null") => Some(Scalar::Null),
            _ => {
                (self.pass(b"true") || self.pass(b"false")).then_some(Scalar::Text(start, self.at))
            }
        }
    }

    /// Passes what follows a value, and says whether it closed the object.
    #[inline(always)]
    pub fn closes(&mut self) -> Option<bool> {
        self.skip_spaces();
        if self.pass(b",") {
            Some(false)
        } else {
            self.pass(b"}").then_some(true)
        }
    }

    #[inline(always)]
    fn pass(&mut self, expected: &[u8]) -> bool {
        let found = self.bytes[self.at..].starts_with(expected);
        if found {
            self.at += expected.len();
        }
        found
    }

    #[inline(always)]
    fn digits(&mut self) -> Option<()> {
        let start = self.at;
        self.skip_while(|byte| byte.is_ascii_digit());
        (self.at > start).then_some(())
    }

    #[inline(always)]
    fn skip_spaces(&mut self) {
        self.skip_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t'));
    }

    #[inline(always)]
    fn skip_while(&mut self, skips: impl Fn(u8) -> bool) {
        while self.bytes.get(self.at).is_some_and(|&byte| skips(byte)) {
            self.at += 1;
        }
    }
}
