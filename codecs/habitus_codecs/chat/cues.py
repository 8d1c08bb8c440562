"""Words that make a message directive-like: names of languages, and ways to ask for a style."""

# Whole words without accents: English names, then what languages call themselves.
LANGUAGE_NAMES = """
    afrikaans albanian amharic arabic armenian azerbaijani basque belarusian bengali bosnian bulgarian
    burmese cantonese catalan chinese croatian czech danish dutch english esperanto estonian farsi filipino
    finnish french gaelic galician georgian german greek gujarati hausa hawaiian hebrew hindi hinglish
    hungarian icelandic indonesian irish italian japanese javanese kannada kazakh khmer klingon korean
    kurdish lao latin latvian lithuanian macedonian malay malayalam maltese mandarin maori marathi mongolian
    nepali norwegian pashto persian pinyin polish portuguese punjabi romanian russian sanskrit serbian
    sinhala slovak slovene slovenian somali spanglish spanish swahili swedish tagalog taiwanese tamil telugu
    thai tibetan turkish ukrainian urdu uzbek vietnamese welsh xhosa yiddish yoruba zulu
    bahasa castellano cestina cesky deutsch espanol francais italiano nederlands nihongo polski portugues
    svenska tieng turkce
    aymara creole guarani igbo nahuatl navajo quechua suajili tagalo tigrinya wolof
"""

ENGLISH_CUES = """
    translate translated translating translation concise concisely briefly succinct succinctly terse verbose
    wordy bullet bullets bulleted prose henceforth shorter tldr
"""

# One word of each of these two sets.
ENGLISH_REPLY = """
    answer answers answering reply replies replying respond responding response responses speak talk keep be
    always never stop explain explanation explanations future default
"""
ENGLISH_STYLE = """
    short brief longer detail details detailed thorough length lists paragraph paragraphs sentence sentences
    words format formatted tone formal casual markdown emoji emojis language suggestions conclusion step
"""

# Regular expressions, one to a word, that match from the start of a word. "_" is a space.
# In each: names of languages, then words for language and translation, then style and permanence.
CUES = {
    "es": r"""
        ingles espanol castellano frances aleman portugues italiano neerlandes holandes sueco checo polaco
        ruso ucraniano turco arabe hebreo japones coreano indonesio vietnamita tailandes chino mandarin
        danes noruego finlandes hungaro rumano persa\b latin\b
        catalan gallego euskera griego idioma lengua\b tradu[cz]
        concis brevemente vinetas
        (respond|respuesta|contest).{0,40}(breve|cort[ao]|detall|larg|lista|palabras) (se|sea|mas)_breve
        a_partir_de_ahora ahora_en_adelante (respond|contest)\w*_(siempre_)?en\b
    """,
    "pt": r"""
        ingles espanhol frances alemao portugues italiano neerlandes holandes sueco t?checo polaco polones
        russo ucraniano turco arabe hebraico japones coreano indonesio vietnamita tailandes chines\b mandarim
        dinamarques noruegues finlandes hungaro romeno persa\b latim catalao
        grego idioma lingua\b tradu[cz]
        concis brevemente sucint (respond|resposta).{0,40}(breve|curt|detalh|long|lista|palavras|topicos)
        (seja|mais)_breve a_partir_de_agora agora_em_diante respond\w*_(sempre_)?em\b
    """,
    "fr": r"""
        anglais espagnol francais allemand portugais italien neerlandais hollandais suedois tcheque polonais
        russe ukrainien turc arabe hebreu japonais coreen indonesien vietnamien thai chinois mandarin grec
        danois norvegien finnois hongrois roumain persan\b langue tradui traduc
        concis brievement puces repon[ds].{0,40}(bref|breve|court|detail|long|liste|mots)
        (sois|soyez)_(plus_)?bref desormais dorenavant a_l.avenir a_partir_de_maintenant
        repond\w*(-moi)?_en\b
    """,
    "it": r"""
        ingles spagnol frances tedesc portoghes italian olandes svedes ceco polacc russo ucrain turco arabo
        ebraic giappones corean indonesian vietnamit th?ailandes cines mandarin greco lingua\b tradu
        danese norvegese finlandese ungherese rumeno persiano latino\b
        concis brevemente (rispond|rispost).{0,40}(brev|cort[ae]|dettagl|lung|elenc|parole)
        sii_(piu_)?breve ora_in_(poi|avanti) rispond\w*_(sempre_)?in\b
    """,
    "de": r"""
        englisch spanisch franzosisch deutsch(e[mnr]?)?\b portugiesisch italienisch niederlandisch
        hollandisch schwedisch tschechisch polnisch russisch ukrainisch turkisch arabisch hebraisch japanisch
        koreanisch indonesisch vietnamesisch thailandisch chinesisch griechisch sprache ue?bersetz
        auf_\w+isch\b stichpunkt aufzahlung antwort.{0,40}(kurz|knapp|ausfuhrlich|detail|liste|worter)
        (kurz|knapp|ausfuhrlich).{0,30}(antwort|fass) fass\w*_(dich|sie_sich) in_zukunft ab_(jetzt|sofort)
        von_nun_an antworte\w*_(mir_|bitte_|immer_)*auf\b
    """,
    "nl": r"""
        engels spaans frans\b duits\b portugees italiaans nederlands zweeds tsjechisch pools russisch
        oekraiens turks arabisch hebreeuws japans koreaans indonesisch vietnamees thais chinees grieks taal\b
        verta beknopt opsomming antwoord.{0,40}(kort|uitgebreid|lijst|woorden) voortaan vanaf_nu
        antwoord_in_het
    """,
    "sv": r"""
        engelsk spansk fransk tysk[at]?\b portugisisk italiensk nederlandsk hollandsk svensk tjeckisk polsk
        rysk ukrainsk turkisk arabisk hebreisk japansk koreansk indonesisk vietnamesisk thailandsk kinesisk
        finsk norsk dansk sprak oversatt kortfatta punktlist svar.{0,40}(kort|detalj|utforlig)
        fran_och_med_nu
    """,
    "cs": r"""
        anglic spanel francouz nemc nemec portugal itals nizozem holand sved cesk[ye]\b cestin pols rus[kt]
        ukrajin turec arabs hebrej japon korej indones vietnam thaj cins slovens jazy[kc] preloz preklad
        strucn odrazk odpov.{0,40}(kratk|kratc|podrobn) odted od_ted
    """,
    "pl": r"""
        angielsk hiszpansk francusk niemieck portugalsk włosk wlosk niderlandzk holendersk szwedzk czesk
        polsku polski(m|ego)?\b rosyjsk ukrainsk tureck arabsk hebrajsk japonsk koreansk indonezyjsk
        wietnamsk tajsk chinsk jezyk (prze)?t[łl]umacz zwiez odpowi.{0,40}(krot|kroc|szczego) od_teraz
    """,
    "ru": r"""
        англий испанск французск немецк португальск итальянск нидерландск голландск шведск чешск польск русск
        украинск турецк арабск иврит хинди японск корейск индонезийск вьетнамск тайск китайск язык перев[ео]д
        по-\w+ски на_\w+[сц]ком\W*$ кратк покороче отве[тч].{0,40}(коротк|короче|подробн|списк) отныне впредь
    """,
    "uk": r"""
        англій іспанськ французьк німецьк португальськ італійськ нідерландськ голландськ шведськ чеськ
        польськ російськ українськ турецьк арабськ іврит гінді хінді японськ корейськ індонезійськ
        в.?єтнамськ тайськ китайськ мов(а|и|і|у|ою)\b перекла стисл
        відповід.{0,40}(коротк|коротш|детальн|докладн) відтепер
    """,
    "tr": r"""
        [iı]ngilizce ispanyolca frans[iı]zca almanca portekizce italyanca hollandaca felemenkce isvecce cekce
        lehce rusca ukraynaca turkce arapca ibranice hintce japonca korece endonezce endonezyaca vietnamca
        tayca cince yunanca farsca kurtce dilinde dilde cevir tercume
        k[iı]saca (k[iı]sa|ayr[iı]nt[iı]l[iı]|detayl[iı]).{0,30}(cevap|yan[iı]t) bundan_(sonra|boyle)
        maddeler_hal
    """,
    "id": r"""
        bahasa berbahasa inggris terjemah menerjemah singkat ringkas jawab.{0,40}(pendek|rinci|detail|poin)
        mulai_sekarang
    """,
    "vi": r"""
        tieng ngon_ngu anh_ngu dich_(sang|ra|cau|giup) ngan_gon tra_loi.{0,40}(ngan|chi_tiet|bang)
        tu_(gio|nay)
    """,
    "hi": r"""
        अंग्रेज अँग्रेज इंग्लिश हिंदी हिन्दी स्पेनिश स्पैनिश फ्रेंच फ्रांसीसी जर्मन पुर्तगाली इतालवी इटालियन डच स्वीडिश पोलिश
        रूसी यूक्रेनी तुर्की अरबी हिब्रू जापानी कोरियाई कोरियन इंडोनेशियाई वियतनामी थाई चीनी चेक_में उर्दू तमिल बंगाली मराठी
        भाषा अनुवाद संक्षेप संक्षिप्त में_(ही_)?(जवाब|उत्तर) (छोट|विस्तार).{0,20}(जवाब|उत्तर) अब_से
    """,
    "ar": r"""
        انجليزي انكليزي انغليزي بالعربي للعربي الى_العربي اسبانية فرنسية المانية برتغالية ايطالية هولندية
        سويدية تشيكية بولندية روسية اوكرانية تركية عبرية هندية يابانية كورية اندونيسية فيتنامية تايلاندية
        صينية \bبال\w{3,}ي[ةه]?\W*$ لغة ترجم باختصار بايجاز مختصر بالتفصيل الان_فصاعدا
    """,
    "he": r"""
        אנגלית עברית ספרדית צרפתית גרמנית פורטוגזית איטלקית הולנדית שוודית שבדית צ.?כית פולנית רוסית
        אוקראינית טורקית ערבית הינדי יפנית קוריאנית אינדונזית וייטנאמית תאילנדית תאית סינית שפה בשפת תרגם
        תרגמ תרגום בקצרה בקיצור תמציתי בפירוט מעכשיו מעתה
    """,
    "th": r"""
        ภาษา อังกฤษ แปล(?![งก]) (ตอบ|พูด|เขียน)(เป็น|ไทย|จีน|ญี่ปุ่น) สั้น_?ๆ กระชับ ตอบ.{0,20}(สั้น|ละเอียด) ต่อจากนี้ จากนี้ไป
    """,
    "ko": r"""
        영어 영문 한국어 한국말 한글 국문 우리말 중국어 일본어 일어로 불어로 독어로
        (스페인|프랑스|독일|포르투갈|이탈리아|네덜란드|스웨덴|체코|폴란드|러시아|우크라이나|터키|튀르키예)어
        (아랍|히브리|힌디|인도네시아|베트남|태국)어 어로_?(만_)?(대답|답|말|작성|써) 번역
        간결 짧게 간단히 (자세|상세).{0,10}(답|대답) 글머리 존댓말 반말
        (앞으로|이제부터|항상).{0,20}(답|말해)
    """,
    "ja": r"""
        (英|日本|中国|韓国|朝鮮|台湾|広東|[独仏露]|外国|[ァ-ー])語 語で(答|回答|返|話|書) 英文 [英和翻]訳
        訳して [簡繁]体字 ひらがな カタカナ 簡潔 手短 箇条書き 敬語 タメ口
        (短く|短め|詳しく|詳細に).{0,8}(答|返) (回答|返答|返事|答え).{0,12}(短|詳|長)
        (今後|これから|常に|いつも).{0,20}(答|返事|返信|教えて|話して)
    """,
    "zh": r"""
        [中英日韩法德俄泰外西葡][文语] [汉华国粤]语 普通话 [简繁正]体 [简繁]中 拼音 文言 翻译 译[成为] 翻成
        (牙|大利|[荷波克]兰|瑞典|捷克|罗斯|耳其|拉伯|伯来|印[地第尼]|西亚)[文语]
        (越南|朝鲜|希腊|拉丁|波斯|马来)[文语] [用以说讲].{1,5}[语文话](来|进行)?(回|作答|写|说|跟|和)
        简短 简洁 精简 简要 简明 言简意赅 啰嗦 废话 项目符号 条列 分点 [短长细]一?[点些] 先.{0,3}结论
        (回答|回复|答案|作答).{0,12}(详细|[短长]|列表|段落|格式|语气|语言)
        (详细|列表|段落|格式|语气).{0,8}(回答|回复|作答)
        (以后|今后|往后|现在[起开]|默认|预设|一律).{0,16}(回[答复]|详细|简单|列表|段落|建议|推荐|解释|答案)
    """,
}
