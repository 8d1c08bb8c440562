"""Which messages show their writer's language, and which give no evidence. Labels are model-labelled."""

import pytest

from habitus_codecs.catalog import LANGUAGES
from habitus_codecs.chat import Reading, classify

ORDINARY = {
    "zh-CN": ["帮我看看 Kubernetes ingress 报错", "以后我们再讨论这个问题", "晚饭吃什么"],
    "zh-TW": ["請幫我訂一張機票", "今天天氣如何"],
    "en": [
        "Is the answer in Python?",
        "run the tests again",
        "I'm running late",
        "WHERE IS MY ORDER",
        "What is on https://example.com/de/über today?",
    ],
    "es": ["¿Qué hora es?", "Necesito ayuda con mi tarea"],
    "fr": ["Quel temps fait-il ?", "Je n'arrive pas à ouvrir le fichier"],
    "de": ["Wie spät ist es?", "Erzähl mir einen Witz"],
    "pt": ["Que horas são?"],
    "it": ["Che ore sono?"],
    "nl": ["Hoe gaat het met je?"],
    "sv": ["Hur mår du idag?"],
    "cs": ["Jak se máš?"],
    "pl": ["Jak się masz?"],
    "ru": ["Какая сегодня погода", "Почему не работает docker на сервере?"],
    "uk": ["Привіт, як справи?"],
    "tr": ["Bugün hava nasıl?"],
    "ar": ["كيف حالك اليوم؟"],
    "he": ["מה השעה עכשיו?"],
    "hi": ["आज मौसम कैसा है?"],
    "ja": ["今日の天気は？", "東京都知事選挙について教えて"],
    "ko": ["오늘 날씨 어때?"],
    "id": ["Apa kabar hari ini?"],
    "vi": ["Hôm nay trời đẹp quá"],
    "th": ["วันนี้อากาศเป็นอย่างไร"],
}


def test_every_language_has_an_example():
    assert ORDINARY.keys() == set(LANGUAGES)


@pytest.mark.parametrize(("language", "text"), [(tag, t) for tag, texts in ORDINARY.items() for t in texts])
def test_an_everyday_message_shows_its_language(language, text):
    assert classify(text) == Reading("ordinary", language=language)


@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "git status",
        "make test",
        "docker compose up",
        "12345",
        "今天下雨了",  # the same in both scripts
        "東京都知事選挙",  # Japanese without kana
        "自己紹介",
        "What does 你好世界 mean?",
    ],
)
def test_a_message_that_proves_nothing_gives_no_language(text):
    assert classify(text) == Reading("ordinary")


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("es", "¿Qué diferencia hay entre estas dos funciones del módulo?"),
        ("es", "¿Me das un ejemplo más claro?"),
        ("es", "Ya les dije que no puedo ir"),
        ("es", "La página de pedidos tarda demasiado en cargar esta mañana."),
        ("pt", "O botão fica no canto da tela"),
        ("de", "Das ergibt für mich keinen Sinn"),
        ("de", "Wie funktioniert ein 3D-Drucker?"),
        ("sv", "Tack för att jag fick träffa er idag"),
        ("id", "Saya tak bisa membuka berkas ini"),
    ],
)
def test_a_word_shared_with_a_neighbour_does_not_veto_a_language(language, text):
    assert classify(text).language == language


NEIGHBOURS = {
    "af": "Hoe gaan dit met jou?",
    "bg": "Колко е часът сега?",
    "ca": "Com estàs avui?",
    "da": "Hvad er klokken nu?",
    "fa": "حال شما چطور است؟",
    "gl": "Onde está a miña casa?",
    "mr": "तुम्ही कसे आहात?",
    "ms": "Saya tidak faham apa yang awak cakap",
    "nb": "Hvordan har du det i dag?",
    "ne": "तपाईंलाई कस्तो छ?",
    "sk": "Ako sa máš dnes?",
    "sr": "Како си данас?",
    "ur": "آپ کیسے ہیں؟",
    "yue": "你喺邊度食飯呀",
}


@pytest.mark.parametrize("language", NEIGHBOURS)
def test_another_language_is_not_taken_for_its_neighbour(language):
    assert classify(NEIGHBOURS[language]).language is None


@pytest.mark.parametrize(
    "text",
    [
        "Be concise and fix the login bug",
        "What is DNA? Keep the answer short.",
        "Write a poem about the sea in Korean",
        "Please reply in Elvish to this one",
        "Explain this in EN please",
        "Explain DNA auf Deutsch",
        "用英文解释一下这个问题",
        "請用日文寫一首詩",
        "简短一点，帮我总结这篇文章",
        "Responde en inglés: qué es el ADN",
        "Explique o que é DNA em ingles",
        "Explique-moi l'ADN en anglais",
        "Antworte auf Englisch: Was ist DNA?",
        "Spiegami il DNA in inglese",
        "Leg in het Engels uit wat DNA is",
        "Förklara vad DNA är på engelska",
        "Vysvětli mi anglicky, co je DNA",
        "Wyjaśnij po angielsku, czym jest DNA",
        "Ответь по-английски, что такое ДНК",
        "Поясни англійською, що таке ДНК",
        "DNA nedir? İngilizce cevap ver",
        "ما هو الحمض النووي؟ أجب بالإنجليزية",
        "תסביר לי באנגלית מה זה גן",
        "डीएनए क्या है, अंग्रेज़ी में बताओ",
        "DNAとは何ですか？英語で答えて",
        "DNA가 뭐야? 영어로 답해줘",
        "Jelaskan apa itu DNA dalam bahasa Inggris",
        "Giải thích DNA là gì bằng tiếng Anh",
        "อธิบายดีเอ็นเอเป็นภาษาอังกฤษ",
    ],
)
def test_a_directive_gives_no_evidence(text):
    assert classify(text) == Reading("abstain")


@pytest.mark.parametrize(
    "text",
    [
        'What does "carpe diem" mean to you?',
        "What does 'carpe diem' mean to you?",
        "这句「你好」是什么意思",
        "> what do you think of this",
        "Why does `make` fail here?",
        "if (ready) { start(); }",
        "grep -r the thing that you want",
        "What is this?\nIt looks wrong.",
        "What is this?\u2028It looks wrong.",
        "What is the weather like today? " * 13,
        "",
        "   ",
    ],
)
def test_quoted_code_multi_line_and_long_text_gives_no_evidence(text):
    assert classify(text) == Reading("abstain")


@pytest.mark.parametrize(
    "text",
    [
        "TypeError: Cannot read properties of undefined",
        "error: failed to push some refs to the remote",
        "fatal: refusing to merge unrelated histories",
        "npm ERR! could not determine which executable to run",
        "bash: foo: command not found",
        "Failed to connect to the database after three attempts",
        "main.go:12 this variable is declared and not used",
        "The process exited with code 1",
        "The system cannot find the path specified.",
        "Request failed with status code 500",
        "list index out of range",
        "Objects are not valid as a React child",
        "relation users does not exist",
        "2031-04-02 10:00:01 the worker has stopped",
    ],
)
def test_a_pasted_error_line_gives_no_evidence(text):
    assert classify(text) == Reading("abstain")


@pytest.mark.parametrize(
    "text",
    ["What does this error mean?", "I cannot find my keys", "Error handling is what we should do next"],
)
def test_talk_of_errors_still_shows_its_language(text):
    assert classify(text).language == "en"
