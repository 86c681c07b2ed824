//! SimpleLanguage on Perigord.
